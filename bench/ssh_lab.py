"""A lab with no agents, and a real sshd on each host."""

from __future__ import annotations

import os

from lab import Lab

FOLDER = "/run/ssh"
CONFIG = f"{FOLDER}/config"
SERVER = f"""
HostKey {FOLDER}/host
AuthorizedKeysFile {FOLDER}/id.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
Subsystem sftp internal-sftp
"""
CLIENT = f"""
Host *
  IdentityFile {FOLDER}/id
  IdentityAgent none
  UserKnownHostsFile {FOLDER}/known
  StrictHostKeyChecking accept-new
  LogLevel error
"""


class SshLab(Lab):
    """`addresses` gives each host's, and `homes` any HOME other than the host's private one."""

    def __init__(self, toml: str, addresses: dict[str, str], homes: dict[str, str] | None = None) -> None:
        super().__init__(f"agents = false\n{toml}", next(iter(addresses)))
        config = "".join(f"Host {host}\n  HostName {address}\n" for host, address in addresses.items()) + CLIENT
        self.shell(self.first_host, f"""mkdir {FOLDER} /run/sshd && cd {FOLDER} && echo '{SERVER}' >server &&
            echo '{config}' >config && for key in host id; do ssh-keygen -q -t ed25519 -N '' -f $key; done""")
        # In a lab made without root, sshd has to see that it is not root either.
        account = [] if os.geteuid() == 0 else ["unshare", f"--map-user={os.geteuid()}", f"--map-group={os.getegid()}"]
        for host in addresses:
            home = (homes or {}).get(host, "/run/home")
            self.run(host, *account, "/usr/sbin/sshd", "-f", f"{FOLDER}/server", "-o", f"SetEnv=HOME={home}")
        for host in addresses:
            self.shell(host, "until ss -Hltn sport 22 | grep -q .; do sleep 0.02; done")
