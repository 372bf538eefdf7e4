"""The uploads that a viewer's results still need."""

from collections import deque

from dr_core.dashboard.server.datasets import builtin_dataset
from dr_core.dashboard.server.engine import Plan, make_plan
from dr_core.dashboard.server.limits import admit
from dr_core.datasets.dataset import Dataset, history_of
from dr_core.errors import DrCoreError
from dr_core.request import Request
from dr_core.results.curves import Curves
from dr_core.results.settings import names_new_rows


class OwnPlans:
    """The viewer's latest plans that hold an upload, which nothing else could load again."""

    def __init__(self) -> None:
        self._plans: deque[Plan] = deque(maxlen=3)

    def plan(self, curves: Curves, request: Request) -> Plan:
        """Plans a request on the data that these curves came from."""
        source, new_rows = curves.data.source, self._new_rows(curves)
        for plan in reversed(self._plans):
            is_alike = plan.data.fingerprint == curves.data.hash and plan.request.reducers == request.reducers
            if is_alike and curves.embedding_hashes in ((), plan.embedding_hashes):
                reducers = {reducer.text: reducer for reducer in plan.reducers}
                return admit(make_plan(plan.data, request, reducers, new_rows))
        if any(text.startswith("file:") for text in request.reducers):
            raise DrCoreError("This result's embeddings are not here. Upload them and run the comparison again.")
        if not source or not source.builtin:
            raise DrCoreError("This result's data is not here. Upload it and run the comparison again.")
        return admit(make_plan(builtin_dataset(source), request, new_rows=new_rows))

    def holds(self, curves: Curves) -> bool:
        """Whether the data of these curves is built in or was uploaded in this session."""
        source = curves.data.source
        return bool(source and source.builtin) or any(plan.data.fingerprint == curves.data.hash for plan in self._plans)

    def keep(self, plan: Plan) -> None:
        """Holds on to the uploads of this plan."""
        source = history_of(plan.data).source
        if not (source and source.builtin) or _has_embeddings(plan) or names_new_rows(plan.request.holdout):
            self._plans.append(plan)

    def _new_rows(self, curves: Curves) -> Dataset | None:
        wanted = curves.held_out and curves.held_out.hash
        return next((plan.new_rows for plan in self._plans if plan.new_rows and plan.new_rows_hash == wanted), None)


def _has_embeddings(plan: Plan) -> bool:
    return any(reducer.entry.user_supplied for reducer in plan.reducers)
