"""The environment variables that the code under test gets. Only listed ones: no token is."""

import os
import re
import subprocess
from collections.abc import Mapping
from fnmatch import translate

from benchwarden.errors import PlatformError
from benchwarden.execution.worker import shell

_PASSED = """
    PATH HOME USER LOGNAME SHELL HOSTNAME LANG LANGUAGE LC_* TZ TMPDIR XDG_* SCRATCH
    LD_LIBRARY_PATH DYLD_* LIBRARY_PATH CPATH *_INCLUDE_PATH PKG_CONFIG_PATH CMAKE_* SDKROOT
    CC CXX FC F77 F90 CFLAGS CXXFLAGS CPPFLAGS FFLAGS FCFLAGS LDFLAGS MACOSX_DEPLOYMENT_TARGET
    PYTHONPATH PYTHONHOME PYTHONUSERBASE VIRTUAL_ENV PYENV_* CONDA_* MAMBA_*
    R_HOME R_LIBS* JAVA_HOME JULIA_* PERL5LIB CARGO_HOME RUSTUP_HOME
    MODULEPATH MODULESHOME MODULES_* LOADEDMODULES LMOD_* BASH_FUNC_module* BASH_FUNC_ml*
    BASH_FUNC__module_raw* OMP_* MKL* OPENBLAS_* OMPI_* I_MPI_* CUDA_* ROCR_* HIP_*
    SSL_CERT_* *_CA_BUNDLE
"""
_FOR_DOWNLOADS = "PIP_* UV_* *_PROXY *_proxy"
_SECRET = re.compile(r"TOKEN|SECRET|PASSWORD|CREDENTIAL|_KEY", re.IGNORECASE)
_THREAD_COUNTS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
    *("NUMEXPR_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
)


def allowed_variables(wanted: Mapping[str, str | None], setup: str | None) -> dict[str, str]:
    """The usual ones, then what `setup` makes of them, then those that `env` names or sets."""
    named = {name: os.environ.get(name) if to is None else to for name, to in wanted.items()}
    own = {name: value for name, value in named.items() if value is not None}
    variables = {"PATH": os.defpath} | _matching(_PASSED) | own
    return _after(setup, variables) | own if setup else variables


def download_variables() -> dict[str, str]:
    """Mirrors and proxies, for installing and building only."""
    return _matching(_FOR_DOWNLOADS)


def thread_counts(cpus: int) -> dict[str, str]:
    """Numerical libraries would otherwise start a thread for each core, in every sample."""
    return dict.fromkeys(_THREAD_COUNTS, str(cpus))


def _matching(patterns: str) -> dict[str, str]:
    listed = re.compile("|".join(map(translate, patterns.split())))
    return {
        n: value for n, value in os.environ.items() if listed.match(n) and not _SECRET.search(n)
    }


def _after(setup: str, variables: dict[str, str]) -> dict[str, str]:
    ran = subprocess.run(
        shell(f"{{ {setup}\n}} >&2\nenv -0", variables),
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    if ran.returncode or not ran.stdout:
        said = ran.stderr.decode(errors="replace").strip()[-500:]
        raise PlatformError(f"the platform's setup failed with exit code {ran.returncode}: {said}")
    pairs = (os.fsdecode(pair).partition("=") for pair in ran.stdout.split(b"\0") if pair)
    return {name: value for name, _, value in pairs if name not in ("PWD", "OLDPWD", "SHLVL", "_")}
