"""Reads and writes Parquet, through pyarrow."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from itertools import repeat
from typing import IO, Any

from tonewire.environment import needs_extra
from tonewire.errors import TonewireError
from tonewire.files.columns import Columns
from tonewire.files.fields import Row, as_text
from tonewire.files.json_wrappers import Unwrapper
from tonewire.files.rows import PLAIN_TEXT, Rows, distinct_names

with needs_extra("tables", "Parquet"):
    import pyarrow as pa
    from pyarrow import parquet

_BATCH_ROWS = 1024
_BATCH_BYTES = 1 << 22
_ROW_GROUP_BYTES = 1 << 25


def read_parquet(file: IO[bytes], columns: Columns) -> Iterator[Rows]:
    try:
        reader = parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
        names, first = distinct_names(reader.schema_arrow.names), 1
        may_hold_reviews, unwrapper = (
            any(map(_has_list_of_objects, reader.schema_arrow.types)),
            Unwrapper(columns),
        )
        for whole in reader.iter_batches(_BATCH_ROWS, use_threads=False):
            step = max(1, len(whole) * _BATCH_BYTES // max(whole.nbytes, _BATCH_BYTES))
            for start in range(0, len(whole), step):
                values = [_values(column) for column in whole.slice(start, step).columns]
                rows = list(map(dict, map(zip, repeat(names), zip(*values, strict=True))))
                numbers = range(first, first + len(rows))
                yield _unwrapped(rows, numbers, unwrapper) if may_hold_reviews else Rows(rows, numbers, "row")
                first += len(rows)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise TonewireError(f"it is not a Parquet file that can be read: {error}") from None


def _has_list_of_objects(kind: pa.DataType, in_list: bool = False) -> bool:
    if pa.types.is_struct(kind) and in_list:
        return True
    inside = (kind.field(index).type for index in range(kind.num_fields))
    return any(_has_list_of_objects(each, not pa.types.is_struct(kind)) for each in inside)


def _unwrapped(rows: list[Row], numbers: Sequence[int], unwrapper: Unwrapper) -> Rows:
    """A row may be a product with its list of reviews."""
    found = [
        (review, number)
        for row, number in zip(rows, numbers, strict=True)
        for review in unwrapper.reviews([row])
        if review is not None
    ]
    reviews = [review if isinstance(review, dict) else {PLAIN_TEXT: review} for review, _ in found]
    return Rows(reviews, [number for _, number in found], "row")


def _values(column: pa.Array) -> list[Any]:
    """The values as JSON would have them, but for dates."""
    kind = column.type
    if pa.types.is_timestamp(kind) and kind.unit == "ns":
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
    elif pa.types.is_float32(kind):
        # Otherwise 4.1 would become 4.099999904632568.
        column = column.cast(pa.string()).cast(pa.float64())
    try:
        values: list[Any] = column.to_pylist()
    except (OverflowError, ValueError):
        values = list(map(_value_or_raw, column))
    if pa.types.is_fixed_size_binary(kind):
        return [value and value.hex() for value in values]
    return values if set(map(type, values)) <= {str, int, bool, type(None)} else list(map(_plain, values))


def _value_or_raw(scalar: pa.Scalar) -> Any:
    """Gives the underlying value where Python's type cannot hold it, as with a time past the year 9999."""
    try:
        return scalar.as_py()
    except (OverflowError, ValueError):
        if isinstance(scalar, pa.StructScalar):
            return {name: _value_or_raw(inner) for name, inner in scalar.items()}
        if isinstance(scalar, pa.ListScalar):
            return list(map(_value_or_raw, scalar.values))
        return scalar.value


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list):
        is_map = bool(value) and isinstance(value[0], tuple)
        return {str(key): _plain(inner) for key, inner in value} if is_map else list(map(_plain, value))
    if isinstance(value, bytes):
        # Impala and Hive store text without saying that it is text.
        return value.decode(errors="backslashreplace")
    if value is None or value != value:
        return None
    if isinstance(value, Decimal) and Decimal(repr(float(value))) == value:
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    return value if isinstance(value, str | int | float | date) else str(value)


class ParquetEncoder:
    """A column gets the one type that holds all of its values, and that is text where they differ."""

    def __init__(self, waiting: IO[bytes]) -> None:
        self._waiting = waiting
        self._sizes: list[int] = []
        self._types: list[set[pa.DataType]] = []

    def add(self, columns: list[Sequence[Any]]) -> None:
        arrays = [_array(column) for column in columns]
        self._types += [set() for _ in arrays[len(self._types) :]]
        for types, array in zip(self._types, arrays, strict=True):
            types.add(array.type)
        batch = pa.record_batch(arrays, names=[""] * len(arrays))
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, batch.schema) as stream:
            stream.write_batch(batch)
        self._sizes.append(self._waiting.write(sink.getvalue()))

    def finish(self, names: list[str], file: IO[bytes]) -> list[str]:
        types = [*map(_common_type, self._types), *[pa.string()] * (len(names) - len(self._types))]
        schema = pa.schema(list(zip(map(as_text, names), types, strict=True)))
        self._waiting.seek(0)
        with parquet.ParquetWriter(file, schema) as writer:
            group, group_size = [], 0
            for place, size in enumerate(self._sizes, 1):
                batch = pa.ipc.open_stream(self._waiting.read(size)).read_next_batch()
                arrays = [*batch.columns, *[pa.nulls(len(batch))] * (len(types) - batch.num_columns)]
                group.append(pa.record_batch(list(map(_as_type, arrays, types)), schema=schema))
                group_size += size
                if group_size >= _ROW_GROUP_BYTES or place == len(self._sizes):
                    writer.write_table(pa.Table.from_batches(group))
                    group, group_size = [], 0
        return []


def _array(column: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, column)) - {type(None)}
    if kinds == {int, float} or (len(kinds) <= 1 and not kinds & {list, dict, tuple}):
        try:
            return pa.array(column, pa.string() if kinds == {str} else None)
        except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError, UnicodeError):
            pass  # A number of more than 64 bits, say, which text can hold.
    return pa.array([None if value is None else as_text(value) for value in column], pa.string())


def _common_type(types: set[pa.DataType]) -> pa.DataType:
    types = types - {pa.null()}
    if types == {pa.int64(), pa.float64()}:
        return pa.float64()
    return types.pop() if len(types) == 1 else pa.string()


def _as_type(array: pa.Array, kind: pa.DataType) -> pa.Array:
    # A cast imports pyarrow's compute functions, which is slow, and most tables need none.
    if array.null_count == len(array):
        return pa.nulls(len(array), kind)
    return array if array.type == kind else array.cast(kind, safe=False)
