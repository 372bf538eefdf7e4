from dr_core.dashboard.views import waking

waking.show_example_while_loading()

from dr_core.dashboard.views import compare  # noqa: E402 (it loads the libraries)

compare.show()
