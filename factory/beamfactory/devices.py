"""One choice of device for a whole piece of work, whose simulations and beamformers all ask for `auto`."""

from contextlib import AbstractContextManager, nullcontext

from beamzoo.devices import AUTO, CPU, GPU, choose_device, cpu_by_default
from beamzoo.errors import unknown_name

# No cuda:N, since Ray hands out the GPUs. CUDA_VISIBLE_DEVICES chooses among them.
DEVICES = (AUTO, CPU, GPU)


def checked_device(request: object) -> str:
    if (name := str(request).strip().lower()) not in DEVICES:
        raise unknown_name("device", name, DEVICES)
    return name


def working_on(device: object) -> AbstractContextManager[object]:
    """While the block lasts, `auto` means `device` in every thread of this process."""
    return cpu_by_default() if choose_device(checked_device(device)) == CPU else nullcontext()
