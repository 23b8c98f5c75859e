"""The environment variables that the code under test gets. Only listed ones pass, so no token does.

Standard library only.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import translate
from pathlib import Path

from benchwarden.errors import PlatformError
from benchwarden.execution.worker.container import Container
from benchwarden.execution.worker.launcher import Launcher
from benchwarden.execution.worker.program_folders import program_folders
from benchwarden.execution.worker.sandbox import Sandbox
from benchwarden.execution.worker.secrets import SECRET_NAME, Secrets, without_logins
from benchwarden.execution.worker.system import PRINT_VARIABLES, needed_variables, shell

_PASSED = """
    PATH HOME USER LOGNAME SHELL HOSTNAME LANG LANGUAGE LC_* TZ TMPDIR XDG_* SCRATCH
    LD_LIBRARY_PATH DYLD_* LIBRARY_PATH CPATH *_INCLUDE_PATH PKG_CONFIG_PATH CMAKE_* SDKROOT
    CC CXX FC F77 F90 CFLAGS CXXFLAGS CPPFLAGS FFLAGS FCFLAGS LDFLAGS MACOSX_DEPLOYMENT_TARGET
    PYTHONPATH PYTHONHOME PYTHONUSERBASE VIRTUAL_ENV PYENV_* CONDA_* MAMBA_*
    R_HOME R_LIBS* JAVA_HOME JULIA_* PERL5LIB CARGO_HOME RUSTUP_HOME POWERSHELL_* DOTNET_*
    MODULEPATH MODULESHOME MODULES_* LOADEDMODULES LMOD_* BASH_FUNC_module* BASH_FUNC_ml*
    BASH_FUNC__module_raw* OMP_* MKL* OPENBLAS_* OMPI_* I_MPI_* CUDA_* ROCR_* HIP_*
    SSL_CERT_* *_CA_BUNDLE APPTAINER_* CONTAINERS_* DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG
"""
_TOOLCHAIN = """
    CC CXX FC F77 F90 *FLAGS CPATH *LIBRARY_PATH *_INCLUDE_PATH PKG_CONFIG_PATH CMAKE_*
    LOADEDMODULES CONDA_PREFIX
"""
_LIBRARIES = """
    PYTHONPATH PYTHONHOME PYTHONUSERBASE R_HOME R_LIBS* JAVA_HOME JULIA_* PERL5LIB MKL_* OPENBLAS_*
"""
_OF_THE_MACHINE = f"""
    {_TOOLCHAIN} *PATH *HOME *ROOT SHELL HOSTNAME LANG* LC_* XDG_* SSL_CERT_* *_CA_BUNDLE
    PYTHON* VIRTUAL_ENV CONDA_* MAMBA_* R_LIBS* JULIA_* PERL5LIB LD_* APPTAINER_* BASH_FUNC_*
"""
"""These describe the machine's software, so a container keeps its own."""
_FOR_ENGINES = """
    PATH HOME USER LOGNAME LD_LIBRARY_PATH XDG_* DBUS_* APPTAINER_* CONTAINERS_* DOCKER_*
"""
_FOR_DOWNLOADS = "PIP_* UV_* PIXI_* RATTLER_* CONDARC MAMBARC GIT_SSL_CAINFO *_PROXY *_proxy"
_SET_BY_SCHEDULER = """
    SLURM* PBS_* LSB_* LSF_* SGE_* JOB_ID NSLOTS NHOSTS PE PE_HOSTFILE ARC _CONDOR_SCRATCH_DIR
    _CONDOR_SLOT _CONDOR_*_AD HOSTNAME TMPDIR *_VISIBLE_DEVICES
"""
_ASSIGNMENT = re.compile(r"""\b([A-Za-z_]\w*)=(?:"([^"]*)"|'([^']*)'|([^\s;&|]*))""")
_LIKE_A_KEY = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?=.*[A-Za-z\d]{12})[\w+/=-]{20,}")
_THREAD_COUNTS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("NUMEXPR_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
)
_SET_UP: dict[tuple[object, ...], dict[str, str]] = {}
"""What each setup gave in this process. Loading modules is slow, and both sides need the same."""


@dataclass(frozen=True)
class Variables:
    """How to make a command's environment, on this machine or on a node."""

    usual: dict[str, str]
    setup: str | None
    own: dict[str, str]
    """What `env` names or sets, which nothing overrides."""
    path: str = "{}"
    """The new PATH, with {} for the old one."""
    activation: str = ""
    """Lines of bash that activate the test's environment, after the setup."""
    private: tuple[str, ...] = ()
    """The names in `own` whose values do not come from the repository."""
    trusted: bool = True
    """If false, only the variables in `own` keep a password that is part of a URL."""
    launcher: Launcher = field(default_factory=Launcher)
    """Starts the setup, and every command that gets these variables."""
    vetted: dict[str, str] = field(default_factory=dict)
    """The part of `own` that may act outside the sandbox, since no stranger chose it."""

    @classmethod
    def allowed(
        cls,
        wanted: Mapping[str, str | None],
        setup: str | None,
        trusted: bool = True,
        private: Iterable[str] = (),
    ) -> Variables:
        """`wanted` is `env`, with None for a variable that it passes on from this machine."""
        named = {name: os.environ.get(name) if to is None else to for name, to in wanted.items()}
        own = {name: value for name, value in named.items() if value is not None}
        usual = {"PATH": os.defpath} | _matching(_PASSED) | needed_variables()
        passed_on = [name for name, to in wanted.items() if to is None]
        return cls(usual, setup, own, private=(*passed_on, *private), trusted=trusted)

    def on_this_node(self) -> Variables:
        """A copy in which the job's own scheduler variables replace those of the driver."""
        of_job = _matching(_SET_BY_SCHEDULER)
        usual = {
            n: value for n, value in self.usual.items() if not _listed(_SET_BY_SCHEDULER).match(n)
        }
        here = replace(self, usual=usual | of_job)._with_programs()
        return here.entering(self.launcher.container)

    def entering(self, container: Container | None) -> Variables:
        """A copy whose commands run in this container, or in none."""
        if container:
            env, listed = self._permitted(self.of_machine()), _listed(_FOR_ENGINES)
            names = (name for name in env if listed.match(name) and not SECRET_NAME.search(name))
            container = replace(container, variables={name: env[name] for name in names})
        return replace(self, launcher=self.launcher.entering(container))

    def in_sandbox(self, sandbox: Sandbox, vetted: Iterable[str]) -> Variables:
        """A copy whose commands are confined. `vetted` names the part of `own` that is trusted."""
        own = {name: self.own[name] for name in vetted if name in self.own}
        launcher = replace(self.launcher, sandbox=sandbox)
        return replace(self, launcher=launcher, vetted=own)._with_programs()

    def allowing(
        self,
        readable: Iterable[Path | str] = (),
        writable: Iterable[Path | str] = (),
        network: bool = False,
    ) -> Variables:
        """A copy whose commands may reach more, if they are in a sandbox."""
        return replace(self, launcher=self.launcher.allowing(readable, writable, network))

    def of_machine(self) -> dict[str, str]:
        """The variables after the setup. Unlike the others, they are fit to act on outside."""
        own, outside = self.own, self.launcher.entering(None)
        if outside.sandbox:  # the setup is the platform's, and may load any of the user's files
            own, outside = self.vetted, Launcher()
        env = self.usual | own
        if self.setup:
            env = self._after("the platform's setup", self.setup, env, outside)
        return env | own

    def resolve(self) -> dict[str, str]:
        env = self._permitted(self.of_machine())
        if self.launcher.container:
            env = {n: to for n, to in env.items() if not _listed(_OF_THE_MACHINE).match(n)}
            # The container mounts that folder. A sandbox gives each command one of its own.
            if self.launcher.sandbox or not os.path.isdir(env.get("TMPDIR") or ""):  # noqa: PTH112
                env.pop("TMPDIR", None)
        env = (isolated(env) if self.activation else env) | self.own
        if self.activation:
            # Packages' activation scripts are not written to stop at the first error.
            lines, what = f"set +e +o pipefail\n{self.activation}", "activating the environment"
            env = self._after(what, lines, env, self.launcher)
            env = env | self.own | {"PATH": env["PATH"]}
        return env | {"PATH": self.path.replace("{}", env["PATH"])}

    def downloads(self) -> dict[str, str]:
        """The variables for mirrors and proxies, which only installations and builds get."""
        return self._permitted(_matching(_FOR_DOWNLOADS))

    def secrets(self, env: Mapping[str, str]) -> Secrets:
        """What to mask in the output of a command that is given `env`."""
        found = _ASSIGNMENT.findall(self.setup or "")
        of_setup = [(name, "".join(value)) for name, *value in found]
        # A setup also loads files and modules, and most of what those set is no secret.
        loaded = env.keys() - self.usual.keys() - self.own.keys() if self.setup else ()
        keys = [n for n in loaded if _LIKE_A_KEY.fullmatch(env[n]) and not os.path.lexists(env[n])]
        private = {name for name in (*dict(of_setup), *keys) if not _listed(_PASSED).match(name)}
        # A build may have left a proxy's password where a sample prints it.
        others = {**self.usual, **_matching(_FOR_DOWNLOADS), **self.own}
        return Secrets(env, private | set(self.private), [*others.items(), *of_setup])

    def _permitted(self, env: dict[str, str]) -> dict[str, str]:
        return env if self.trusted else {name: without_logins(to) for name, to in env.items()}

    def _with_programs(self) -> Variables:
        """Let the sandbox show the programs that this machine has, after the platform's setup."""
        if not (sandbox := self.launcher.sandbox):
            return self
        env = self.usual
        with suppress(PlatformError):  # `resolve` reports a setup that fails
            env = self.of_machine()
        return self.allowing(program_folders(self.downloads() | env, sandbox.hidden))

    def _after(
        self, what: str, setup: str, env: dict[str, str], launcher: Launcher
    ) -> dict[str, str]:
        if (key := (setup, repr(launcher), *env.items())) in _SET_UP:
            return _SET_UP[key]
        # The trap tells which secrets a setup had loaded when it failed.
        on_failure = f"trap {shlex.quote(f'[ $? = 0 ] || ({PRINT_VARIABLES}) >&9')} EXIT"
        script = f"exec 9>&1 >&2; {on_failure}; {{ {setup}\n}}\n{PRINT_VARIABLES} >&9"
        ran = launcher.capture(shell(script, env), env)
        pairs = (os.fsdecode(pair).partition("=") for pair in ran.stdout.split(b"\0") if pair)
        env = {name: to for name, _, to in pairs if name not in ("PWD", "OLDPWD", "SHLVL", "_")}
        if ran.returncode or not env:
            said = self.secrets(env).mask(ran.stderr.decode(errors="replace")).strip()[-500:]
            problem = f"{what} failed with exit code {ran.returncode}"
            raise PlatformError(f"{problem}: {said}")
        _SET_UP[key] = env
        return env


def isolated(env: Mapping[str, str]) -> dict[str, str]:
    """A copy without the variables through which Python could import other code."""
    return {name: value for name, value in env.items() if name not in ("PYTHONPATH", "PYTHONHOME")}


def toolchain_variables(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that change what the same code compiles to."""
    return {name: value for name, value in env.items() if _listed(_TOOLCHAIN).match(name)}


def shaping_variables(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that choose how code is compiled, or which libraries it runs with."""
    listed = _listed(f"{_TOOLCHAIN} {_LIBRARIES}")
    return {n: value for n, value in env.items() if listed.match(n) and n not in _THREAD_COUNTS}


def thread_counts(cpus: int) -> dict[str, str]:
    """Numerical libraries would otherwise start a thread for each core, in every sample."""
    return dict.fromkeys(_THREAD_COUNTS, str(cpus))


def _listed(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns.split())))


def _matching(patterns: str) -> dict[str, str]:
    listed = _listed(patterns)
    return {n: v for n, v in os.environ.items() if listed.match(n) and not SECRET_NAME.search(n)}
