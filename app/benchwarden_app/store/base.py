"""The base class and the column types of all tables."""

import zlib
from datetime import UTC, datetime
from enum import Enum
from typing import Annotated, Any

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, mapped_column

from benchwarden.result.acceptance import Acceptance

# SQLite auto-increments only a column of type INTEGER, which has 64 bits there.
BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Id = Annotated[int, mapped_column(primary_key=True)]


class UtcDateTime(sa.TypeDecorator[datetime]):
    """A time stored in UTC without its zone, since SQLite would drop the zone."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class CompressedBytes(sa.TypeDecorator[bytes]):
    """Bytes stored with light compression, which is faster than writing them in full."""

    impl = sa.LargeBinary
    cache_ok = True

    def process_bind_param(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        return value and zlib.compress(value, level=1)

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> bytes | None:
        return value and zlib.decompress(value)


class Acceptances(sa.TypeDecorator[list[Acceptance]]):
    """Entries like those of accepted.yml."""

    impl = sa.JSON
    cache_ok = True

    def process_bind_param(self, value: list[Acceptance] | None, dialect: sa.Dialect) -> object:
        return [entry.model_dump(mode="json", exclude_defaults=True) for entry in value or ()]

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> list[Acceptance]:
        return list(map(Acceptance.model_validate, value or ()))


class BaseTable(DeclarativeBase):
    """SQLAlchemy does not notice a change inside a list or a dict, so assign a new one."""

    metadata = sa.MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map = {  # noqa: RUF012
        int: BIG,
        str: sa.Text,
        datetime: UtcDateTime,
        list[str]: sa.JSON,
        list[Acceptance]: Acceptances,
        dict[str, int]: sa.JSON,
        dict[str, str]: sa.JSON,
        Enum: sa.Enum(
            Enum, native_enum=False, length=20, values_callable=lambda enum: list(map(str, enum))
        ),
    }
