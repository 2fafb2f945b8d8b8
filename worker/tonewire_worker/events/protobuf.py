"""Reads Protobuf, by the descriptors that a registry has compiled from its .proto files."""

import base64
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from google.protobuf import (
    any_pb2,
    descriptor_pb2,
    descriptor_pool,
    duration_pb2,
    empty_pb2,
    field_mask_pb2,
    json_format,
    message_factory,
    struct_pb2,
    timestamp_pb2,
    wrappers_pb2,
)
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import DecodeError

from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.registry import SchemaFiles, ToJson

_BUILT_IN = [
    module.DESCRIPTOR
    for module in (
        *(any_pb2, descriptor_pb2, duration_pb2, empty_pb2),
        *(field_mask_pb2, struct_pb2, timestamp_pb2, wrappers_pb2),
    )
]
# A registry knows the files of these packages itself, and so does not hand them out.
_REGISTRY_PACKAGES = ("google.type.", "confluent.")
_HAVE_OWN_JSON = {
    f"google.protobuf.{name}"
    for name in ("Timestamp", "Duration", "FieldMask", "Struct", "ListValue", "Value")
}
_Convert = Callable[[Any], Any]


def protobuf_reader(files: SchemaFiles, name: str) -> ToJson:
    """A function from Protobuf to JSON, for the schema that the registry calls `name`."""
    try:
        protos = [descriptor_pb2.FileDescriptorProto.FromString(_from_base64(text)) for _, text in files]
    except (ValueError, DecodeError):
        problem = f"the registry does not give the schema {name} with format=serialized, which Protobuf needs"
        raise BadData("malformed", problem) from None
    for (file_name, _), proto in zip(files, protos, strict=True):
        proto.name = file_name
    try:
        pool = _pool(protos)
        classes = {
            place: message_factory.GetMessageClass(pool.FindMessageTypeByName(full_name))
            for place, full_name, _ in _messages(protos[-1].message_type, protos[-1].package)
        }
    except (TypeError, KeyError) as error:
        raise BadData("malformed", f"the schema {name} is not valid Protobuf ({error})") from None

    def read(data: bytes) -> bytes:
        try:
            place, start = _message_place(data)
            return strict_json.write(_from_message(classes[place].FromString(data[start:])))
        except (LookupError, DecodeError, ValueError, RecursionError) as error:
            raise BadData(
                "malformed", f"not Protobuf of the schema {name} ({type(error).__name__})"
            ) from None

    return read


def _from_base64(text: str) -> bytes:
    return base64.b64decode(text, validate=True)


def _pool(protos: list[descriptor_pb2.FileDescriptorProto]) -> Any:
    pool: Any = descriptor_pool.DescriptorPool()
    known = {file.name for file in _BUILT_IN}
    for file in _BUILT_IN:
        pool.AddSerializedFile(file.serialized_pb)
    for proto in protos:
        if missing := set(proto.dependency) - known:
            for file_name in missing:
                pool.Add(descriptor_pb2.FileDescriptorProto(name=file_name))
            known |= missing
        _read_as_bytes(proto, {other.package + "." for other in protos})
        if proto.name not in known:
            pool.Add(proto)
            known.add(proto.name)
    return pool


def _read_as_bytes(proto: descriptor_pb2.FileDescriptorProto, packages_at_hand: set[str]) -> None:
    """Changes each field whose type only the registry knows, such as google.type.Money, to bytes."""
    for _, _, message in _messages(proto.message_type, proto.package):
        for field in message.field:
            type_name = field.type_name.lstrip(".")
            is_at_hand = type_name.rpartition(".")[0] + "." in packages_at_hand
            if type_name.startswith(_REGISTRY_PACKAGES) and not is_at_hand:
                field.ClearField("type_name")
                field.type = field.TYPE_BYTES


def _messages(
    messages: Iterable[descriptor_pb2.DescriptorProto], scope: str, above: tuple[int, ...] = ()
) -> Iterator[tuple[tuple[int, ...], str, descriptor_pb2.DescriptorProto]]:
    """Each message type with its place in the file and its full name, and likewise those nested in it."""
    for index, message in enumerate(messages):
        place, full_name = (*above, index), f"{scope}.{message.name}".lstrip(".")
        yield place, full_name, message
        yield from _messages(message.nested_type, full_name, place)


def _message_place(data: bytes) -> tuple[tuple[int, ...], int]:
    r"""Which of the file's message types the data has, and where the message starts.

    Confluent writes a count and then that many indices, as zigzag varints. A count of 0 stands for (0,).

    >>> _message_place(b"\x00..."), _message_place(b"\x04\x02\x00...")
    (((0,), 1), ((1, 0), 3))
    """
    if data[0] == 0:
        return (0,), 1
    numbers, number, shift = [], 0, 0
    for at, byte in enumerate(data[:100]):
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append(number >> 1)
            number = shift = 0
            if len(numbers) > numbers[0]:
                return tuple(numbers[1:]), at + 1
    raise DecodeError


def _from_message(message: Any) -> dict[str, Any]:
    """It differs from Protobuf's own JSON, which is also far slower, in keeping 64-bit numbers as numbers."""
    event = _defaults(message.DESCRIPTOR).copy()
    for field, value in message.ListFields():
        name, convert = _field(field)
        event[name] = value if convert is None else convert(value)
    return event


@lru_cache(maxsize=4096)
def _defaults(message: Descriptor) -> dict[str, Any]:
    """The values that proto3 leaves out. Numbers stay out, since an id or rating of 0 is most often none."""
    kinds = (FieldDescriptor.TYPE_STRING, FieldDescriptor.TYPE_BOOL, FieldDescriptor.TYPE_ENUM)
    fields = [f for f in message.fields if f.type in kinds and not (f.has_presence or f.is_repeated)]
    return {field.name: (_converter(field) or _same)(field.default_value) for field in fields}


@lru_cache(maxsize=4096)
def _field(field: Any) -> tuple[str, _Convert | None]:
    """The field's name, and what turns its value into one that JSON has, unless it is one already."""
    if not field.is_repeated:
        return field.name, _converter(field)
    if field.message_type and field.message_type.GetOptions().map_entry:
        convert = _converter(field.message_type.fields_by_name["value"]) or _same
        return field.name, lambda pairs: {str(key): convert(pairs[key]) for key in sorted(pairs)}
    convert = _converter(field) or _same
    return field.name, lambda items: list(map(convert, items))


def _converter(field: Any) -> _Convert | None:
    if field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values}
        return lambda number: names.get(number, number)
    if not field.message_type:
        return None
    if field.message_type.file.name == wrappers_pb2.DESCRIPTOR.name:
        return lambda wrapper: wrapper.value
    return _from_well_known if field.message_type.full_name in _HAVE_OWN_JSON else _from_message


def _from_well_known(message: Any) -> Any:
    """Gives the message's own fields where it is out of range, as a time past the year 9999 is."""
    with suppress(json_format.Error, ValueError):
        return json_format.MessageToDict(message)
    return _from_message(message)


def _same(value: Any) -> Any:
    return value
