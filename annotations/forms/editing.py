"""Forms that edit something which others may change while the page is open."""

from typing import Any, cast

from django import forms
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict
from django.utils.http import urlencode

from annotations.core.importing.comparison import quoted


class EditForm(forms.Form):
    """It carries the values that its page showed, and so never undoes a newer change.

    A field that the person left alone keeps its present value. Where both they and somebody else
    changed one, the form comes back with an error, and sending it again replaces the other's value.
    """

    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def present(self) -> dict[str, Any]:
        """The values as they stand now. By default they are the fields' initial ones."""
        edited = self.fields.keys() - {"seen"}
        return {
            name: self.fields[name].prepare_value(self[name].initial) for name in sorted(edited)
        }

    def get_initial_for_field(self, field: forms.Field, field_name: str) -> Any:
        if field_name != "seen":
            return super().get_initial_for_field(field, field_name)
        shown = {name: "" if value is None else value for name, value in self.present().items()}
        return urlencode(shown, doseq=True)

    def full_clean(self) -> None:
        if not self.is_bound:
            return super().full_clean()
        now = QueryDict(self["seen"].initial)
        self._then = QueryDict(self.data["seen"]) if self.data.get("seen") else now
        self._now = now
        sent = self.data = cast(QueryDict, self.data).copy()
        sent["seen"] = self["seen"].initial
        clashes = []
        for name in filter(self.changed_meanwhile, self.fields.keys() - {"seen"}):
            if self._value(sent, name) == self._value(self._then, name):
                sent.setlist(name, now.getlist(name))
            elif self._value(sent, name) != self._value(now, name):
                clashes.append(name)
        super().full_clean()
        self.cleaned_data.pop("seen", None)
        for name in clashes:
            theirs = quoted(", ".join(now.getlist(name)))
            self.add_error(
                name,
                f"Somebody changed this to {theirs} while the page was open. Save again to "
                "replace that.",
            )
        return None

    def changed_meanwhile(self, name: str) -> bool:
        return bool(self._value(self._then, name) != self._value(self._now, name))

    @property
    def changes(self) -> dict[str, Any]:
        """The cleaned values that differ from the present ones."""
        return {
            name: value
            for name, value in self.cleaned_data.items()
            if self._value(self.data, name) != self._value(self._now, name)
        }

    def _value(self, data: Any, name: str) -> Any:
        widget = self.fields[name].widget if name in self.fields else forms.TextInput()
        value = widget.value_from_datadict(data, MultiValueDict(), name)
        if isinstance(value, str):
            return value.replace("\r\n", "\n").strip() or None
        return sorted(value) if isinstance(value, list) else value
