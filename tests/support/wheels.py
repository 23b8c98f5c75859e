"""A wheel of one module, which pip installs without an index or a build."""

from zipfile import ZipFile


def write_wheel(folder, name, version, code, script=None):
    folder.mkdir(exist_ok=True)
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        if script:
            entry = f"[console_scripts]\n{script} = {name}:main\n"
            wheel.writestr(f"{info}/entry_points.txt", entry)
        wheel.writestr(f"{info}/RECORD", "")
    return path
