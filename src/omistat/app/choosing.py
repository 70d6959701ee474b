"""The second step: show the chosen method's form, and keep choices for as long as they apply."""

from typing import Any

import pandas as pd
from htmltools import TagChild
from shiny import reactive, render, req, ui

from omistat.app import forms, panels, widgets
from omistat.app.visit import Visit
from omistat_containers.errors import InputError
from omistat_methods.common.method import Field, Method


class ChoosingStep:
    """Serves the forms."""

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._chosen: dict[tuple[str, str], Any] = {}
        self._shown: dict[str, Any] = {}
        """By id, what the page was last known to show. Any other value is the visitor's choice."""
        self.columns = reactive.calc(self._columns)
        visit.show_problem("features")
        for method in visit.methods.values():
            for field in forms.fields(method):
                self._serve(method, field)

        @reactive.effect(priority=1)
        def follow_example() -> None:
            method = visit.methods.get(visit.input.origin())
            if method and method.example:
                for field in forms.fields(method):
                    if field.name in method.example.arguments:
                        self._chosen[_key(field)] = method.example.arguments[field.name]
                ui.update_select("method", selected=method.name)

        @render.ui
        def form() -> TagChild:
            req(visit.input.method() in visit.methods)
            method, loaded = visit.methods[visit.input.method()], visit.loaded()
            if loaded is None:
                return panels.form(method, [])
            inputs, values = [], dict[str, Any]()
            for field in forms.fields(method, multimodal=loaded.multimodal):
                id = forms.input_id(method, field)
                field = forms.with_data(field, self.columns(), list(loaded.tables), values)
                chosen = self._chosen.get(_key(field))
                values[field.name] = forms.applicable(method, field, chosen)
                self._shown[id] = values[field.name]
                inputs.append((field, widgets.field_input(id, field, values[field.name])))
            return panels.form(method, inputs)

        @render.ui
        def features() -> TagChild:
            loaded = visit.loaded()
            with reactive.isolate():
                typed = visit.input.variables() if "variables" in visit.input else ""
            return panels.features(typed) if loaded and loaded.multimodal else None

    def values(self, method: Method) -> dict[str, Any]:
        """What the method's form holds now."""
        visit = self._visit
        ids = {field.name: forms.input_id(method, field) for field in forms.fields(method)}
        return {
            name: visit.files[id]() if id in visit.files else visit.input[id]()
            for name, id in ids.items()
            if id in visit.files or id in visit.input
        }

    def _columns(self) -> dict[str, pd.Series]:
        visit, loaded = self._visit, self._visit.loaded()
        if loaded is None:
            return {}
        typed = visit.input.variables() if loaded.multimodal and "variables" in visit.input else ""
        columns = loaded.columns
        with reactive.isolate():
            problems = {id: text for id, text in visit.problems().items() if id != "features"}
            for name in forms.lines(typed):
                try:
                    columns[name] = loaded.variable(name)
                except InputError as error:
                    problems["features"] = error.message.worded(forms.speller(()))
            visit.problems.set(problems)
        return columns

    def _serve(self, method: Method, field: Field) -> None:
        visit, id = self._visit, forms.input_id(method, field)
        visit.show_problem(id)
        if field.kind in ("file", "files"):
            visit.take_files(id)
            return

        @reactive.effect
        def remember() -> None:
            value = forms.plain(visit.input[id]())
            if value != forms.plain(self._shown.get(id)):
                self._shown[id] = self._chosen[_key(field)] = value

        if field.kind == "level":

            @reactive.effect
            @reactive.event(visit.input[f"{method.name}_{field.of}"])
            def list_levels() -> None:
                listed = forms.with_data(field, self.columns(), [], self.values(method))
                chosen = self._chosen.get(_key(field))
                self._shown[id] = forms.applicable(method, listed, chosen)
                ui.update_select(id, choices=dict(listed.labels), selected=self._shown[id] or "")


def _key(field: Field) -> tuple[str, str]:
    """Methods share a choice of columns by its name, and any other if they have the same field."""
    return field.name, "" if field.kind in ("column", "columns", "modality") else field.label
