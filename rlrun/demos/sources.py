"""Finds what `demos` names, and gives it as a table."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from rlrun.errors import BadInput, first_line, require_extra
from rlrun.paths import found_from
from rlrun.runs.tables import column, read_parts

TEXT_SUFFIXES = ".csv", ".tsv", ".txt"
MINARI_ID = r"([\w-]{2,}/)*[\w-]+-v\d+"
HEADER = r"""(?im)^(?:.*?[,;\t|])?[ "']*action(?:\W?\w*\]?)[ "']*(?:[,;\t|].*)?$"""
"""A line with a column of actions. A spreadsheet may have titles above it."""


def read_table(reference: str, origin: Path) -> pa.Table:
    path = found_from(origin, reference)
    try:
        if not path.exists() and re.fullmatch(MINARI_ID, reference):
            return _from_minari(_minari().storage.get_dataset_path(reference) / "data")
        if not path.exists():
            raise BadInput(f"there is no {path}.")
        if (path / "trajectories").is_dir():
            return pa.concat_tables(read_parts(path, "trajectories"))
        if data := next((each for each in (path, path / "data") if (each / "metadata.json").is_file()), None):
            return _from_minari(data)
        return _from_text(path) if path.suffix.lower() in TEXT_SUFFIXES else pq.read_table(path)
    except UnicodeDecodeError:
        raise BadInput("it is not text in UTF-8. Save it as CSV UTF-8.") from None
    except (OSError, pa.ArrowException) as error:
        raise BadInput(f"it cannot be read as a run, parquet, CSV or Minari's: {first_line(error)[:300]}") from None


def _from_text(path: Path) -> pa.Table:
    """Every cell stays text, for `cells` to read by what its column means."""
    text = path.read_text("utf-8-sig")
    if not (header := re.search(HEADER, text)):
        raise BadInput("no line of it names a column action.")
    parsing = pyarrow.csv.ParseOptions(delimiter=max(",;\t|", key=header[0].count), newlines_in_values=True)
    data = re.sub(r"(?m)^[ \t]+$", "", text[header.start() :]).encode()
    names = pyarrow.csv.read_csv(io.BytesIO(f"{header[0]}\n".encode()), parse_options=parsing).column_names
    return pyarrow.csv.read_csv(
        io.BytesIO(data),
        pyarrow.csv.ReadOptions(block_size=min(len(data) + 1, 2**30)),
        parsing,
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _minari() -> Any:
    return require_extra("minari", "A Minari dataset", "minari")


def _from_minari(data: Path) -> pa.Table:
    if not data.is_dir():
        raise BadInput(f"it is no file, and Minari has no dataset in {data.parent}.")
    try:
        tables = [_episode_table(episode) for episode in _minari().MinariDataset(data).iterate_episodes()]
    except (ImportError, KeyError, ValueError) as error:
        raise BadInput(f"Minari cannot read it: {first_line(error)}") from None
    return pa.concat_tables(tables) if tables else pa.table({})


def _episode_table(episode: Any) -> pa.Table:
    """Minari keeps an episode's last observation after the others."""
    t = np.arange(len(episode.rewards))

    def arrays(name: str, values: Any, rows: Any, present: Any = None) -> dict[str, pa.Array]:
        if isinstance(values, dict | tuple):
            members = values.items() if isinstance(values, dict) else enumerate(values)
            return {k: v for key, each in members for k, v in arrays(f"{name}.{key}", each, rows, present).items()}
        chosen = np.asarray(values)[rows]
        return {name: column(chosen.reshape(len(chosen), -1), present)}

    flags = {"reward": episode.rewards, "terminated": episode.terminations, "truncated": episode.truncations}
    masks = (episode.infos or {}).get("action_mask")
    return pa.table(
        {"episode": np.full(len(t), episode.id), "t": t, **flags}
        | arrays("obs", episode.observations, t)
        | arrays("final_obs", episode.observations, [-1], t == t[-1])
        | arrays("action", episode.actions, t)
        | ({} if masks is None else arrays("legal", masks, t))
    )
