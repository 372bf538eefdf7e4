"""The sidebar of Compare and of Rank. Rank has lists where Compare has one data set, one measure and two reducers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import streamlit as st

from dr_core.choices import Choice
from dr_core.dashboard.markdown import bullets, escape_markdown, message_markdown
from dr_core.dashboard.server import engine
from dr_core.dashboard.server.engine import Plan
from dr_core.dashboard.server.limits import admit, upload_limits
from dr_core.dashboard.server.work import all_curves
from dr_core.dashboard.session.viewer import PageState
from dr_core.dashboard.widgets import controls, uploads
from dr_core.dashboard.widgets.controls import ABOUT_DATA, DATA_LABELS, FROM_FILES
from dr_core.dashboard.widgets.frame import errors_shown
from dr_core.datasets.builtin import DATASETS
from dr_core.datasets.dataset import Dataset, Source, history_of
from dr_core.datasets.new_rows import load_new_rows
from dr_core.errors import DrCoreError
from dr_core.measures import measure as measure_rules
from dr_core.measures.table import MEASURES
from dr_core.options import FROM_FILE, OFFICIAL, STORED, Switch, format_dims, read_dims
from dr_core.reducers import reducer as reducer_rules
from dr_core.reducers.reducer import Reducer
from dr_core.reducers.table import REDUCERS
from dr_core.report.sentences import duration, too_few_pairs
from dr_core.report.standings import too_few_units_in
from dr_core.results.links import Settings, changed_values, page_options

_USUAL_PAIR = {"table": ("pca", "isomap"), "text": ("lsa", "doc2vec")}
_HELD_OUT = {"none": "None", "share": "A share of the rows", OFFICIAL: "The official test rows"}
_HELD_OUT[FROM_FILES] = "New rows from a file"
_ABOUT_EMBEDDINGS = "Made elsewhere: one array or file for each dimension. Rows are matched by ID, or else by order."
_ABOUT_NESTED = "Its first d columns are its embedding in d dimensions, as with principal components."
_ABOUT_TUNING = (
    "Tries as many settings for one reducer as for another, and scores the best of each. "
    "The number of settings is under More options."
)
# A reducer as its controls hold it: its name on the page, its text, any files, and whether it is nested.
_Side = tuple[str, str, list[uploads.OwnFile], bool]


def run_label(plans: Sequence[Plan]) -> str:
    return f"Run (about {duration(sum(map(engine.plan_seconds, plans)))})" if plans else "Run"


class RequestForm:
    """One drawing of the form. Each part that is asked adds to ``settings``, and a mistake hides no earlier control."""

    def __init__(self, state: PageState[Any], preview_area: Any) -> None:
        self.state, self.form = state, state.form
        self.start = self.settings = state.form_settings
        self.plans: list[Plan] = []  # empty unless the settings are valid and the server can afford them
        self._datasets: list[Dataset] = []
        self._file: uploads.OwnFile | None = None
        self._new_rows: uploads.OwnFile | None = None
        self._refused: list[str] = []
        self._has_start_data = False  # whether the data is the one that the form was filled for
        # Embeddings are uploaded after the data, so their previews stand above its preview, where they are seen.
        self._embeddings_area, self._data_area = preview_area.container(), preview_area.container()

    def ask(self) -> bool:
        """Draws the form, and says whether Run was pressed."""
        request_area, test_area, tune_area, warning_area, more_area, button_area = (st.container() for _ in range(6))
        start = self.start
        with request_area, errors_shown():
            self._ask_data()
        with test_area:
            first = None if start.is_ranking else start.alternative
            alternative, alpha = controls.pick_test(first, start.alpha, self.form)
            self.settings = replace(self.settings, alternative=alternative, alpha=alpha)
        tune_row = tune_area.container(horizontal=True, vertical_alignment="center", gap="xsmall", wrap=False)
        label = "Tune all reducers" if start.is_ranking else "Tune both reducers"
        is_tuned = tune_row.checkbox(label, "tune" in start.options, help=_ABOUT_TUNING, **self.form("is tuned"))
        with more_area.expander("More options"):
            entered = self._ask_options(is_tuned)
        with request_area, errors_shown():
            if self._datasets:
                reducers = self._ask_ranking() if start.is_ranking else self._ask_comparison()
                self.settings, self.plans = self._plan(reducers, entered | ({} if is_tuned else {"tune": None}))
                with suppress(DrCoreError):  # if tuning cannot run, ticking its box gives the reason
                    tuned = self.plans if is_tuned else self._plan(reducers, entered)[1]
                    tune_row.caption(f"about {duration(sum(map(engine.plan_seconds, tuned)))}", width="content")
        with warning_area:
            self._warn()
        if self._refused:
            with more_area.expander(f"Not offered for this data ({len(self._refused)})"):
                bullets(self._refused)
        label, is_ready = run_label(self.plans), bool(self.plans)
        return button_area.button(label, "run", type="primary", width="stretch", disabled=not is_ready) and is_ready

    def _ask_data(self) -> None:
        starts = {one.key if one.builtin and one.key in DATASETS else FROM_FILES: one for one in self.start.sources}
        offered, show, form = list(DATA_LABELS), DATA_LABELS.__getitem__, self.form
        if self.start.is_ranking:
            if not (keys := st.multiselect("Data sets", offered, list(starts), show, **form("data"))):
                raise DrCoreError("Choose at least one data set.")
            if sources := [starts.get(key, Source(key)) for key in keys if key != FROM_FILES]:
                rows = controls.pick_rows(sources[0].options.get("rows"), form)
                sources = [_with_rows(source, rows) for source in sources]
        else:
            source = controls.pick_data(self.start.sources[0], form)
            keys, sources = ([source.key], [source]) if source else ([FROM_FILES], [])
        datasets = [engine.builtin_dataset(source) for source in sources]
        self._has_start_data = keys[0] in starts
        if FROM_FILES in keys:
            if not (file := uploads.ask_file("File", "data", ABOUT_DATA)):
                return
            # A saved result's file may have been renamed since, so any file is taken for the one that is missing.
            saved = starts.get(FROM_FILES)
            options = saved.options if saved and (saved.key == file.upload.name or self.state.absent_data) else None
            self._file, self._has_start_data = file, file.restore(form, options)
            shown = [curves.data.hash for curves in all_curves(self.state.result)]
            datasets.insert(keys.index(FROM_FILES), uploads.read_data(file, self._data_area, shown))
        self._datasets = datasets
        self.settings = replace(self.settings, sources=tuple(filter(None, (history_of(d).source for d in datasets))))

    def _ask_comparison(self) -> list[Choice[Reducer]]:
        (data,), start, form = self._datasets, self.start, self.form.within(self._datasets[0].kind)
        shape = engine.DatasetCache.of(data).shape
        reducers = self._with_embeddings(self._usable(REDUCERS, lambda entry: reducer_rules.why_unusable(entry, shape)))
        measures = self._usable(
            MEASURES,
            lambda entry: measure_rules.why_unusable(entry, data.n_rows, shape.n_classes, data.group_by is not None),
        )
        sides = []
        for name, first in zip("AB", start.reducers if self._has_start_data else _USUAL_PAIR[data.kind], strict=True):
            text = controls.pick(f"Reducer {name}", reducers, _menu_key(first), form.within(name))
            files = []
            if text == FROM_FILES:
                files = uploads.ask_files(f"Embeddings for {name}", f"embeddings {name}", _ABOUT_EMBEDDINGS)
            sides.append(self._ask_side(name, text, files, start.embeddings.get(first)))
        usual = engine.default_measure(data)
        own = (self._file.identity, usual) if self._file else ()  # each upload starts from the measure that suits it
        first = start.measures[0] if self._has_start_data else usual
        measure = controls.pick("Quality measure", measures, first, form.within("measure", *own))
        controls.offer_full_menus()
        chosen = self._read_sides(sides)
        self.settings = replace(self.settings, measures=(measure,), dims=self._ask_dims(data, chosen))
        return chosen

    def _ask_ranking(self) -> list[Choice[Reducer]]:
        start, form = self.start, self.form
        about = "Type one to set it up, as in `isomap:n_neighbors=20`, or to tune it, as in `isomap:n_neighbors=5|20`."
        keys = [_menu_key(text) for text in start.reducers]
        first = [key for place, key in enumerate(keys) if key != FROM_FILES or key not in keys[:place]]
        sides = []
        for text in controls.pick_several(
            "Reducers", self._with_embeddings(REDUCERS), first, about, form.within("all")
        ):
            if text != FROM_FILES:
                sides.append(self._ask_side(text, text, [], start.embeddings.get(f"file:{text}")))
                continue
            files = uploads.ask_files("Embeddings", "embeddings", "One file for each reducer that ran elsewhere.")
            for name, file in ((file.upload.name, file) for file in files):
                sides.append(self._ask_side(name, text, [file], start.embeddings.get(f"file:{name}")))
            sides += [] if files else [("the ranking", text, files, False)]
        measures, own = list(start.measures), []
        if self._file and len(self._datasets) == 1:  # an upload starts from the measure that suits it
            own = [self._file.identity, engine.default_measure(self._datasets[0])]
            measures = measures if self._has_start_data else own[1:]
        about = "Several count as their mean. Type one to set its k."
        measures = controls.pick_several("Quality measures", MEASURES, measures, about, form.within("measures", *own))
        controls.offer_full_menus()
        about, empty = "As 2:20:2, or a list. Leave it empty for a range that suits each data set.", "The usual range"
        dims = st.text_input("Dimensions", format_dims(start.dims or ()), placeholder=empty, help=about, **form("dims"))
        self.settings = replace(self.settings, measures=tuple(measures), dims=read_dims(dims) if dims.strip() else None)
        return self._read_sides(sides, self.settings.dims or ())

    def _usable(self, table: controls.Menu, why_unusable: Any) -> controls.Menu:
        reasons = {key: why for key, entry in table.items() if (why := why_unusable(entry))}
        self._refused += [f"{getattr(table[key], 'label', key)} {why}." for key, why in reasons.items()]
        return {key: entry for key, entry in table.items() if key not in reasons}

    def _with_embeddings(self, reducers: controls.Menu) -> controls.Menu:
        stored = {
            STORED + name: f"An embedding in your file, with {values.shape[1]} columns."
            for name, values in history_of(self._datasets[0]).embeddings.items()
        }
        return {**stored, **reducers, FROM_FILES: _ABOUT_EMBEDDINGS}

    def _ask_side(self, name: str, text: str, files: list[uploads.OwnFile], saved: dict[str, Any] | None) -> _Side:
        """``saved`` says how the result that filled the form read this embedding."""
        options = dict(saved or {})
        was_nested = options.pop("nested", False)
        if files:
            files[0].restore(self.form, options if saved else None)
        stored = history_of(self._datasets[0]).embeddings.get(text.removeprefix(STORED))
        may_be_nested = len(files) == 1 or (text.startswith(STORED) and stored is not None and stored.shape[1] > 2)
        label, keys = escape_markdown(f"{name} is nested"), self.form(files[0].identity if files else name, text)
        return name, text, files, may_be_nested and st.checkbox(label, was_nested, help=_ABOUT_NESTED, **keys)

    def _read_sides(self, sides: Sequence[_Side], dims: Sequence[int] = ()) -> list[Choice[Reducer]]:
        """A fault in one side does not hide the preview of another."""
        chosen: list[Choice[Reducer]] = []
        errors, embeddings, data, shown = [], {}, self._datasets[0], all_curves(self.state.result)[0]
        for name, text, files, is_nested in sides:
            try:
                if len(self._datasets) > 1 and text.startswith((FROM_FILES, STORED)):
                    raise DrCoreError("Embeddings that were made elsewhere belong to one data set. Choose only that.")
                if files:
                    choice = uploads.read_embeddings(files, name, is_nested, data, self._embeddings_area, shown)
                elif text == FROM_FILES:
                    raise DrCoreError(f"Upload the embeddings for {name}, as tables or arrays.")
                else:
                    choice = engine.as_reducer(text, data, upload_limits(), nested=is_nested)
            except DrCoreError as error:
                errors.append(error)
                continue
            if choice.text in embeddings:
                choice = Choice(replace(choice.entry, key=f"{choice.text} ({name})"))
            if choice.entry.user_supplied:
                embeddings[choice.text] = {**choice.entry.embedding_options, "nested": choice.entry.nested}
            chosen.append(choice)
        if errors:
            raise errors[0]
        _check_widths([choice.entry for choice in chosen if choice.entry.fixed_dims], dims)
        self.settings = replace(self.settings, reducers=tuple(choice.text for choice in chosen), embeddings=embeddings)
        return chosen

    def _ask_dims(self, data: Dataset, chosen: Sequence[Choice[Reducer]]) -> tuple[int, ...]:
        fixed = [choice.entry for choice in chosen if choice.entry.fixed_dims]
        usual = engine.default_dims(data, chosen)
        if fixed and len(usual) == 1:
            st.caption(f"Compared at d = {usual[0]}.")
            return usual
        is_as_filled = self._has_start_data and len(fixed) == len(self.start.embeddings)
        first = self.start.dims if self.start.dims and is_as_filled else usual
        form = self.form.within(self.settings.sources[0].key, *(entry.fixed_dims for entry in fixed))
        return controls.pick_dims(first, usual, engine.largest_dim(data, chosen), form)

    def _ask_options(self, is_tuned: bool) -> dict[str, Any]:
        """What the controls under More options hold. It is checked when it is planned."""
        options = page_options(self.start.is_ranking)
        start = {name: None if option.follows_data else option.default for name, option in options.items()}
        start |= {"tune": controls.USUAL_TRIALS, **self.start.options}
        entered: dict[str, Any] = {"holdout": self._ask_held_out(start["holdout"])}
        for name in ("tune", "metric", *sorted(options, key=lambda name: not isinstance(options[name], Switch))):
            if name not in entered:
                is_disabled = name == "tune" and not is_tuned
                entered[name] = controls.pick_option(options[name], start[name], self.form, is_disabled)
        about = "The verdict counts differences up to this size as practically equal."
        first = float(self.start.margin)
        margin = st.number_input("Margin", 0.0, 1.0, first, 0.001, "%g", help=about, **self.form("margin"))
        self.settings = replace(self.settings, margin=margin)
        return entered

    def _ask_held_out(self, start: float | str | None) -> float | str | None:
        option, form = page_options(False)["holdout"], self.form
        first = "none" if start is None else "share" if isinstance(start, float) else start
        first = first if first in _HELD_OUT else FROM_FILES
        # A choice that the data cannot serve stays in the menu and gets a message, so it never changes unnoticed.
        wanted, source = {"none", "share", first, form.value("holdout")}, self.settings.sources[0]
        if len(self._datasets) == 1 and (self._file or DATASETS[source.key].load_test_rows):
            wanted.add(FROM_FILES if self._file else OFFICIAL)
        kinds = [kind for kind in _HELD_OUT if kind in wanted]
        show = _HELD_OUT.__getitem__
        kind = st.selectbox(option.label, kinds, kinds.index(first), show, help=option.help, **form("holdout"))
        if kind == "share":
            share = start if isinstance(start, float) else 0.25
            return st.number_input("Share held out", 0.0, 1.0, share, 0.05, "%g", **form("share"))
        if kind == FROM_FILES:
            about = "The same columns as the data. They are read as the data is, and nothing is fitted on them."
            self._new_rows = uploads.ask_file("New rows", "new rows", about)
            return FROM_FILE + (self._new_rows.upload.name if self._new_rows else "")
        return OFFICIAL if kind == OFFICIAL else None

    def _plan(self, reducers: list[Choice[Reducer]], entered: dict[str, Any]) -> tuple[Settings, list[Plan]]:
        if entered["holdout"] == FROM_FILE:
            raise DrCoreError("Upload the new rows under More options, or choose other held-out rows there.")
        options, data, new_rows = page_options(self.start.is_ranking), self._datasets[0], None
        values = {
            name: options[name].parse(value) if isinstance(value, str) else options[name].check(value)
            for name, value in entered.items()
            if value is not None or not options[name].follows_data
        }
        chosen = {name: value for name, value in values.items() if options[name].follows_data}
        settings = replace(self.settings, options=changed_values(values, options) | chosen)
        if (file := self._new_rows) and len(self._datasets) == 1:
            inputs = (data.fingerprint, repr(history_of(data).source))
            new_rows = file.read_once(
                "new rows", inputs, lambda limits: load_new_rows(file.upload, data, limits=limits)
            )
        return settings, engine.plans_for(settings, self._datasets, reducers, new_rows)

    def _warn(self) -> None:
        """Shows what stands in the way of a run, or would make it pointless."""
        settings, requests = self.settings, [plan.request for plan in self.plans]
        try:
            self.plans = [admit(plan) for plan in self.plans]
        except engine.TooCostlyError as error:
            self.plans = []
            st.error(message_markdown(error))
            if error.rows:
                smaller = replace(settings, sources=tuple(_with_rows(each, error.rows) for each in settings.sources))
                st.button(f"Use {error.rows:,} rows", on_click=self.state.fill_form, args=(smaller,), width="stretch")
            return
        if len(requests) > 1 and (warning := too_few_units_in(requests, settings.alpha)):
            st.warning(warning)
        n_dims = len(requests[0].dims) if requests and not settings.is_ranking else 0
        if n_dims > 1 and (warning := too_few_pairs(n_dims, settings.alternative, settings.alpha)):
            st.warning(warning)


def _check_widths(embeddings: Sequence[Reducer], dims: Sequence[int]) -> None:
    """The engine refuses the same, but its message is about Python and the command."""
    narrowest = min([*dims, *(entry.fixed_dims[-1] for entry in embeddings)], default=0)
    for entry in embeddings:
        if len(entry.fixed_dims) == 1 and entry.fixed_dims[0] > narrowest:
            raise DrCoreError(
                f"{entry.label} has {entry.fixed_dims[0]} columns, and is needed at d = {narrowest}. If its first "
                "columns are an embedding too, as principal components are, tick “is nested” under it."
            )


def _menu_key(text: str) -> str:
    """A request writes an embedding as file:obsm:X_pca or as file:mine.npy. The menus have obsm:X_pca and file."""
    name = text.removeprefix("file:")
    return name if name == text or name.startswith(STORED) else FROM_FILES


def _with_rows(source: Source, rows: int | None) -> Source:
    options = {name: value for name, value in source.options.items() if name != "rows"}
    return replace(source, options=options | ({"rows": rows} if rows else {}))
