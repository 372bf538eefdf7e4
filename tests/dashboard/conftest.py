import pytest


@pytest.fixture(autouse=True)
def confirmation_waits_for_its_button(request, monkeypatch):
    """Only a test that asks for ``confirming`` pays for a confirmation."""
    if "confirming" not in request.fixturenames:
        monkeypatch.setattr("dr_core.dashboard.widgets.run_status.unasked_confirmation_seconds", lambda: -1)


@pytest.fixture
def confirming():
    """The confirmation starts by itself, as it does for a viewer."""
