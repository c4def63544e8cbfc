"""The world, as users' functions see it: an instance of their model that loads on demand.

Each field, and each row of a table, is stored under its own key. A `World` notes the keys that
are read, which become subscriptions (law 5). What it loads is private to it, so a function that
changes a value in place affects nobody unless `changes` is then written back.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from bt_exec.kernel.state import keys
from bt_exec.kernel.state.validators import Check, Validators, first_world
from bt_exec.kernel.state.view import View
from bt_exec.model.binding import Bound
from bt_exec.model.errors import DefinitionError, Error, NotStorable, brief, describe
from bt_exec.model.field_use import fields_named
from bt_exec.model.table import Table
from bt_exec.model.values.codec import Codec, canonical, holds_nan
from bt_exec.model.values.unset import unmarked

MOST_SHOWN = 20
_ABSENT: Any = object()
_WHOLE_MODEL = (
    "model_dump", "model_dump_json", "model_copy",
    "__copy__", "__deepcopy__", "__eq__", "__iter__", "__repr__", "__str__",
)  # fmt: skip


def name_of(key: str) -> str:
    """A field or row as people would write it."""
    name, _, row = key.removeprefix(keys.WORLD).partition("/")
    return f"{name}[{brief(row, 200)}]" if row else name


class WorldSchema:
    def __init__(self, model: type[BaseModel]) -> None:
        self.model = model
        self.values: dict[str, Codec] = {}
        self.row_keys: dict[str, Codec] = {}
        for name, info in model.model_fields.items():
            label = f"{model.__name__}.{name}"
            if info.is_required():
                raise DefinitionError(f"{label} has no default. Say what the world starts with.")
            if (get_origin(info.annotation) or info.annotation) is Table:
                key, value = get_args(info.annotation) or (Any, Any)
                self.row_keys[name] = Codec(key, f"a key of {label}")
                self.values[name] = Codec(value, f"a row of {label}")
            else:
                parts = (info.annotation, *info.metadata)
                self.values[name] = Codec(Annotated[parts] if info.metadata else parts[0], label)
        self.validators = Validators(model, {*self.row_keys})
        self.lens = _lens_of(model)

    def missing(self, view: View) -> dict[str, str | None]:
        """Writes that give their defaults to the fields that the state does not have yet."""
        writes: dict[str, str | None] = {}
        for name, info in self.model.model_fields.items():
            if view.get(keys.field(name)) is None:
                default = info.get_default(call_default_factory=True, validated_data={})
                if self.validators.whole or self.model.model_config.get("validate_default"):
                    default = getattr(first_world(self.model), name)
                if name in self.row_keys:
                    if not isinstance(default, Mapping):
                        raise NotStorable(f"{self.model.__name__}.{name} is not a bt.Table.")
                    writes[keys.field(name)] = str(len(default))
                    for key, value in default.items():
                        writes[self.row(name, key)] = self.values[name].dump(value)
                else:
                    writes[keys.field(name)] = self.values[name].dump(default)
        return writes

    def footprint(self, change: Bound) -> set[str] | None:
        """None if it may use any field, as may the validators that follow a change."""
        if self.validators.whole or self.validators.read_others:
            return None
        return fields_named(change, self.model)

    def row(self, table: str, key: object) -> str:
        return keys.rows(table) + unmarked(self.row_keys[table].dump(canonical(key)))


class ReadOnly(Error):
    """Something other than a reducer has tried to change the world."""


class World:
    """One look at the world. Hand `model` to users' functions."""

    def __init__(self, schema: WorldSchema, view: View, *, writable: bool = False) -> None:
        self.schema = schema
        self.view = view
        self.writable = writable
        self.reads: set[str] = set()
        self.cells: dict[str, Any] = {}
        self.model = object.__new__(schema.lens)
        object.__setattr__(self.model, "__pydantic_private__", {"world": self})

    def field(self, name: str) -> Any:
        return _Rows(self, name) if name in self.schema.row_keys else self.cell(keys.field(name))

    def set_field(self, name: str, value: Any) -> None:
        if name not in self.schema.values:
            raise AttributeError(f"{self.schema.model.__name__} has no field '{name}'")
        if name in self.schema.row_keys:
            rows, table = dict(value), _Rows(self, name)
            table.clear()
            table.update(rows)
        else:
            self.set_cell(keys.field(name), value)

    def cell(self, key: str) -> Any:
        self.reads.add(key)
        if key not in self.cells:
            text = self.view.get(key)
            self.cells[key] = _ABSENT if text is None else self._load(key, text)
        return self.cells[key]

    def set_cell(self, key: str, value: Any) -> None:
        if not self.writable:
            raise ReadOnly(f"only reducers change the world, but this sets {keys.field_in(key)}")
        self.cells[key] = value

    def read_nan(self) -> bool:
        return any(holds_nan(self.cells.get(key)) for key in self.reads)

    def shown_reads(self) -> dict[str, Any]:
        """Some of what was read, as evidence."""
        cells = [key for key in sorted(self.reads) if key in self.cells][:MOST_SHOWN]
        return {name_of(k): None if self.cells[k] is _ABSENT else self.cells[k] for k in cells}

    def snapshot(self) -> BaseModel:
        """The whole world as an ordinary model."""
        values = {name: self.field(name) for name in self.schema.values}
        tables = {name: Table(values[name]) for name in self.schema.row_keys}
        return self.schema.model.model_construct(None, **values | tables)

    def changes(self) -> dict[str, str | None]:
        """What is to be stored, once the world's validators have had their say."""
        if self.schema.validators.exist:
            self.validate(self.changed_cells())
        return self.differences()

    def changed_cells(self) -> set[str]:
        return {key for key in self.cells if self.text_of(key) != self.view.get(key)}

    def text_of(self, key: str) -> str | None:
        """A cell as it would be stored, whether or not it can be."""
        if key not in self.cells:
            return self.view.get(key)
        if (value := self.cells[key]) is _ABSENT:
            return None
        try:
            return self.schema.values[keys.field_in(key)].dump_unchecked(value)
        except Exception:
            return "null"

    def validate(self, changed: Collection[str]) -> None:
        """Run the validators that `changed` bears on, and keep what they give. Raises if one fails.

        One that reads nothing in `changed` was broken already, and must not block other work.
        """
        validators, fields = self.schema.validators, {*map(keys.field_in, changed)}
        blamed = {*changed, *map(keys.field, fields)}
        for key in sorted(changed):
            name = keys.field_in(key)
            if name in validators.frozen and self.text_of(key) != self.view.get(key):
                raise Error(f"{self.schema.model.__name__}.{name} is frozen")
            if name in validators.rows and self.cells.get(key, _ABSENT) is not _ABSENT:
                self._run(partial(self._check_row, key, validators.rows[name]), name, blamed)
        for name, check in validators.fields.items():
            if name in fields or (changed and name in validators.read_others):
                self._run(partial(self._check_field, name, check, name in fields), name, blamed)
        for name, function in validators.whole.items() if changed else ():
            self._run(partial(function, self.model), name, blamed)

    def require_storable(self, key: str) -> None:
        if (value := self.cell(key)) is not _ABSENT:
            self.schema.values[keys.field_in(key)].dump(value)

    def differences(self) -> dict[str, str | None]:
        """What differs from the view. A table's own key holds its size, and is its topic."""
        changed: dict[str, str | None] = {}
        sizes: dict[str, int] = {}
        for key, value in self.cells.items():
            name, before = keys.field_in(key), self.view.get(key)
            after = None if value is _ABSENT else self.schema.values[name].dump(value)
            if after != before:
                changed[key] = after
                if name in self.schema.row_keys:
                    size = sizes.get(name, self.stored_size(name))
                    sizes[name] = size + (before is None) - (after is None)
        return changed | {keys.field(name): str(size) for name, size in sizes.items()}

    def stored_size(self, table: str) -> int:
        return int(self.view.get(keys.field(table)) or 0)

    def _run(self, validator: Callable[[], object], name: str, blamed: set[str]) -> None:
        reads, self.reads = self.reads, set()
        try:
            validator()
        except Exception as error:
            if self.reads & blamed:
                where = f"{self.schema.model.__name__}.{name}"
                why = describe(error).removeprefix(f"{name}: ")
                raise Error(f"the world would not be valid: {where}: {why}") from None
        finally:
            self.reads |= reads

    def _check_row(self, key: str, check: Check) -> None:
        self.cells[key] = check(self.cell(key))

    def _check_field(self, name: str, check: Check, has_changed: bool) -> None:
        if name in self.schema.row_keys and has_changed:
            # A table's validators may count its rows, or read none of them, and still object.
            self.reads.add(keys.field(name))
        value = self.field(name)
        valid = check(value, _Earlier(self, name))
        if has_changed and valid is not value:
            self.set_field(name, valid)

    def _load(self, key: str, text: str) -> Any:
        codec = self.schema.values[keys.field_in(key)]
        try:
            return codec.load(text)
        except ValidationError as error:
            raise Error(
                f"{codec.label} in the store does not fit its type: {describe(error)}"
            ) from None


class _Earlier(Mapping[str, Any]):
    """The fields before one, which is what pydantic shows that one's validators."""

    def __init__(self, world: World, name: str) -> None:
        names = [*world.schema.values]
        self._world = world
        self._names = names[: names.index(name)]

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._world.field(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class _Rows(Table[Any, Any]):
    def __init__(self, world: World, name: str) -> None:
        self._world = world
        self._name = name
        self._prefix = keys.rows(name)

    def __getitem__(self, key: Any) -> Any:
        value = self._world.cell(self._world.schema.row(self._name, key))
        if value is _ABSENT:
            raise KeyError(key)
        return value

    def __setitem__(self, key: Any, value: Any) -> None:
        self._world.set_cell(self._world.schema.row(self._name, key), value)

    def __delitem__(self, key: Any) -> None:
        self[key]
        self[key] = _ABSENT

    def __iter__(self) -> Iterator[Any]:
        world = self._world
        world.reads.add(keys.field(self._name))
        rows = {key for key, _ in world.view.scan(self._prefix)} | self._touched().keys()
        load = world.schema.row_keys[self._name].load
        present = [key for key in sorted(rows) if world.cells.get(key) is not _ABSENT]
        return (load(key[len(self._prefix) :]) for key in present)

    def __len__(self) -> int:
        world = self._world
        world.reads.add(keys.field(self._name))
        return world.stored_size(self._name) + sum(
            (value is not _ABSENT) - (world.view.get(key) is not None)
            for key, value in self._touched().items()
        )

    def clear(self) -> None:
        for key in self:
            self[key] = _ABSENT

    def _touched(self) -> dict[str, Any]:
        return {k: value for k, value in self._world.cells.items() if k.startswith(self._prefix)}


def _lens_of(model: type[BaseModel]) -> type[BaseModel]:
    """A subclass with no fields in its instances, so that every access comes to a `World`."""
    fields = frozenset(model.model_fields)

    def get(self: Any, name: str) -> Any:
        if name not in fields:
            raise AttributeError(f"{model.__name__} has no field '{name}'")
        return self.__pydantic_private__["world"].field(name)

    def put(self: Any, name: str, value: Any) -> None:
        if name not in fields and isinstance(member := getattr(model, name, None), property):
            member.__set__(self, value)
        else:
            self.__pydantic_private__["world"].set_field(name, value)

    def on_snapshot(method: str) -> Any:
        def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
            return getattr(self.__pydantic_private__["world"].snapshot(), method)(*args, **kwargs)

        return forward

    members = {method: on_snapshot(method) for method in _WHOLE_MODEL}
    members |= {"__getattr__": get, "__setattr__": put, "__module__": model.__module__}
    return type(model.__name__, (model,), members)
