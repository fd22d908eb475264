"""The variables that make a pod use the GPUs that it holds, and no others."""

from errata.resources import Pod, Serving
from errata.steps import GPU_VARIABLE
from errata_operator import placement
from errata_operator.settings import Settings

# GKE mounts the driver under /usr/local/nvidia and leaves finding it to the image. llama.cpp's
# image does not look there. The last two directories hold that image's own libraries.
_LIBRARIES = "/usr/local/nvidia/lib64:/usr/local/nvidia/lib:/usr/local/cuda/lib64:/app"


def must_use_gpu(settings: Settings, pod: Pod) -> bool:
    return settings.gpu.required and placement.gpus(settings, pod.document()) > 0


def of_step(settings: Settings, pod: Pod) -> dict[str, str]:
    return {GPU_VARIABLE: "1"} if must_use_gpu(settings, pod) else {}


def of_engine(settings: Settings, pod: Pod, serving: Serving) -> dict[str, str]:
    if not _holds_a_device(pod):
        # CUDA images set it to `all`, and NVIDIA's runtime would then give them other pods' GPUs.
        return {"NVIDIA_VISIBLE_DEVICES": "void"}
    devices = serving.traits.devices_variable
    if devices is None or not settings.gpu.resource.startswith("nvidia.com/"):
        return {}
    variables = {"LD_LIBRARY_PATH": _LIBRARIES}
    if must_use_gpu(settings, pod) and not {"--device", "-dev"} & set(serving.args):
        # llama-server refuses to start without a device that is named. Otherwise it takes the CPU.
        numbers = range(placement.gpus(settings, pod.document()))
        variables[devices] = ",".join(f"CUDA{number}" for number in numbers)
    return variables


def _holds_a_device(pod: Pod) -> bool:
    """Any extended resource counts, because a share of a GPU goes by many names."""
    amounts = pod.resources.document().values() if pod.resources else ()
    return any(
        "/" in name and str(amount) != "0" for side in amounts for name, amount in side.items()
    )
