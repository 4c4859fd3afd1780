"""Calls the tasks of Ray's source and sink as Ray would, but in this process."""

from types import SimpleNamespace

import pyarrow as pa


def blocks_of(source, tasks):
    return [block for task in source.get_read_tasks(tasks) for block in task()]


def read(source, tasks):
    return [line for block in blocks_of(source, tasks) for line in block["text"].to_pylist()]


def stage(sink, *tasks):
    """Runs a task for each list of lines. Ray starts no write that has no task."""
    if tasks:
        sink.on_write_start()
    return [
        sink.write([pa.table({"text": lines})], SimpleNamespace(task_idx=number))
        for number, lines in enumerate(tasks)
    ]


def commit(sink, staged):
    sink.on_write_complete(SimpleNamespace(write_returns=staged))


def write(sink, *tasks):
    commit(sink, stage(sink, *tasks))
