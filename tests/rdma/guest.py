"""A QEMU machine that sees this machine's files and runs shell commands."""

import os
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
QEMU = "qemu-system-x86_64"
# All but the first three are for speed. With fixed addresses, QEMU translates each library once.
KERNEL_OPTIONS = ("console=ttyS0 quiet panic=-1 norandmaps mitigations=off cryptomgr.notests "
                  "init_on_alloc=0 tsc=reliable")
KVM_PATIENCE = 4  # nested KVM can open and then crawl or hang; then emulation takes over


class GuestError(Exception):
    """The test bed failed, as opposed to the job under test."""


def make_initramfs(kernel, target):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(kernel / "modules", f"{folder}/modules")
        shutil.copy(shutil.which("busybox"), folder)
        shutil.copy(HERE / "init", folder)
        with open(target, "wb") as file:
            subprocess.run("find . | cpio --quiet -o -H newc -R 0:0", shell=True, cwd=folder,
                           stdout=file, check=True)


class Guest:
    """The folder `logs` is its /run/logs, and the only one that it can write to."""

    def __init__(self, kernel, logs, accelerator):
        self.logs, self.accelerator = logs, accelerator
        share = "local,security_model=none,multidevs=remap"
        with open(logs / "qemu.log", "wb") as errors:
            self.qemu = subprocess.Popen(
                [QEMU, "-machine", "q35", "-accel", accelerator, "-cpu", "Nehalem", "-m", "2G",
                 "-nodefaults", "-display", "none", "-nic", "none", "-no-reboot",
                 "-kernel", kernel / "vmlinuz", "-initrd", logs / "initramfs",
                 "-append", KERNEL_OPTIONS,
                 "-serial", f"file:{logs}/console.log", "-serial", "stdio",
                 "-virtfs", f"{share},mount_tag=root,path=/,readonly=on",
                 "-virtfs", f"{share},mount_tag=logs,path={logs}"],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, bufsize=0)

    def answer(self, seconds):
        """The status and the output of the command that is running."""
        text, deadline = "", time.monotonic() + seconds
        while not ("@end " in text and text.endswith("\n")):
            left = max(0, deadline - time.monotonic())
            ready = select.select([self.qemu.stdout], [], [], left)[0]
            more = ready and self.qemu.stdout.read(4096)
            if not more:
                self.close()
                raise GuestError(f"the guest does not answer; see console.log and qemu.log in "
                                 f"{self.logs}\n{text}")
            text += more.decode(errors="replace")
        output, _, status = text.rpartition("@end ")
        return int(status), output

    def sh(self, line):
        if self.qemu.poll() is not None:
            raise GuestError("the guest is gone")
        self.qemu.stdin.write(f"{line}\n".encode())
        status, output = self.answer(60)
        if status != 0:
            raise GuestError(f"in the guest: {line}\n{output}")
        return output

    def close(self):
        self.qemu.kill()
        self.qemu.wait()


def boot(kernel, logs):
    for tool in (QEMU, "busybox", "cpio"):
        if not shutil.which(tool):
            raise GuestError(f"{tool} is missing; run: make deps DEPS=rdma")
    make_initramfs(kernel, logs / "initramfs")
    if os.access("/dev/kvm", os.R_OK | os.W_OK):
        try:
            guest = Guest(kernel, logs, "kvm")
            guest.answer(KVM_PATIENCE)
            return guest
        except GuestError:
            pass
    guest = Guest(kernel, logs, "tcg")
    guest.answer(120)
    return guest
