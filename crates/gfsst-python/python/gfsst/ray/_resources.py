"""What Ray has given a task to work with."""

import ray

from .._frames import DecompressOptions


def task_options() -> DecompressOptions:
    """The cores and the GPU that Ray gave this task. Ray makes that GPU the first one visible."""
    is_worker = ray.is_initialized() and ray.get_runtime_context().worker.mode == ray.WORKER_MODE
    given = ray.get_runtime_context().get_assigned_resources() if is_worker else {}
    return {
        "threads": max(int(given.get("CPU", 1)), 1),
        "backend": "gpu" if given.get("GPU") else "cpu",
    }
