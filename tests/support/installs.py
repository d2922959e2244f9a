"""Shell lines that run the real installers on packages of their own, so that no registry is needed."""


def deb(name, version="1", script=":"):
    """It has /usr/bin/NAME, which prints its version, and `script` as its postinst."""
    control = f"Package: {name}\\nVersion: {version}\\nArchitecture: all\\nMaintainer: -\\nDescription: -\\n"
    return f"""(cd $(mktemp -d) && mkdir -p p/DEBIAN p/usr/bin && printf '{control}' > p/DEBIAN/control &&
    printf '#!/bin/sh\\n{script}\\n' > p/DEBIAN/postinst && echo 'echo {version}' > p/usr/bin/{name} &&
    chmod +x p/DEBIAN/postinst p/usr/bin/* && dpkg-deb -Znone -b p p.deb && dpkg -i p.deb && rm -r $PWD)"""


def pip(name, version="1", options=""):
    """A module NAME that prints its version."""
    about, wheel = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
    return f"""(cd $(mktemp -d) && mkdir {about} && echo 'print({version})' > {name}.py &&
    printf 'Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n' > {about}/METADATA &&
    printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n' > {about}/WHEEL && touch {about}/RECORD &&
    python3 -m zipfile -c {wheel} * &&
    python3 -m pip install -q --no-index --break-system-packages {options} {wheel} && rm -r $PWD)"""


def npm(name):
    """A command NAME that prints 1."""
    return f"""(cd $(mktemp -d) && printf '#!/bin/sh\\necho 1' > run &&
    echo '{{"name": "{name}", "version": "1.0.0", "bin": "run"}}' > package.json &&
    npm install -g --offline --no-audit --install-links --prefix /usr/local . && rm -r $PWD)"""
