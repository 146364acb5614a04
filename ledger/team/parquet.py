"""Write one Parquet file from new rows and what stays of an older file."""

import glob
import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import duckdb

from ledger.team.tables import Table


class Carried(NamedTuple):
    """The rows of `file` from the entries before `through`, less those that were `removed`."""

    file: Path
    through: int
    removed: Collection[int]


class Writer:
    """The same rows give the same bytes, so a file that has not changed need not be sent again."""

    def __init__(self, scratch: Path, owner: str) -> None:
        self._lines = scratch / "rows.jsonl"
        self._owner = owner or None
        settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        self._db = duckdb.connect(config={**settings, "threads": 1, "temp_directory": ""})
        self._db.execute("SET enable_progress_bar = false")

    def close(self) -> None:
        self._db.close()

    def write(
        self, target: Path, table: Table, rows: Iterable[Mapping[str, object]], old: Carried | None
    ) -> int:
        """Returns the number of rows. Raises OSError."""
        with open(self._lines, "w", encoding="ascii") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)
        values: dict[str, object] = {"new": glob.escape(str(self._lines)), "target": str(target)}
        query = (
            f"FROM read_json($new, format = 'newline_delimited', columns = {table.columns},"
            " hive_partitioning = false)"
        )
        if old:
            values["old"] = glob.escape(str(old.file))
            query = (
                f"FROM read_parquet($old, hive_partitioning = false) WHERE entry < {old.through}"
                f" AND entry NOT IN ({', '.join(map(str, [-1, *old.removed]))})"
                f" UNION ALL BY NAME {query}"
            )
        if table.kinds:
            values["owner"] = self._owner
            query = f"SELECT * REPLACE ($owner::VARCHAR AS owner) FROM ({query})"
        try:
            copy = f"COPY ({query}) TO $target (FORMAT parquet, COMPRESSION zstd)"
            return int(self._db.execute(copy, values).fetchall()[0][0])
        except duckdb.IOException as error:
            raise OSError(str(error)) from error
