#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""check_manifest.py FILE: checks each object in FILE against the Kubernetes client's API models.

For a DaemonSet, it writes the mounted ConfigMap below ./root, and prints a command that runs the
container's arguments with its capabilities.
"""
import pathlib
import re
import shlex
import sys

import yaml
from kubernetes.client import models

SCALAR_TYPES = {"str": str, "int": int, "bool": bool, "object": (str, int)}


def build_model(value, type_name):
    """A model's constructor rejects a missing required field, and attribute_map an unknown one."""
    if type_name in SCALAR_TYPES:
        assert isinstance(value, SCALAR_TYPES[type_name]), f"{value!r} is not a {type_name}"
        return value
    if match := re.fullmatch(r"list\[(.*)\]", type_name):
        assert isinstance(value, list), f"{value!r} is not a list"
        return [build_model(item, match[1]) for item in value]
    if match := re.fullmatch(r"dict\(str, (.*)\)", type_name):
        return {key: build_model(item, match[1]) for key, item in value.items()}
    model = getattr(models, type_name)
    attributes = {field: attribute for attribute, field in model.attribute_map.items()}
    return model(**{attributes[field]: build_model(item, model.openapi_types[attributes[field]])
                    for field, item in value.items()})


objects = {document["kind"]: build_model(document, "V1" + document["kind"])
           for document in yaml.safe_load_all(pathlib.Path(sys.argv[1]).read_text())}
template = objects["DaemonSet"].spec.template
(container,), (volume,) = template.spec.containers, template.spec.volumes
(mount,) = container.volume_mounts
assert objects["DaemonSet"].spec.selector.match_labels == template.metadata.labels
assert (mount.name, volume.config_map.name) == (volume.name, objects["ConfigMap"].metadata.name)
assert container.args[-1].endswith(f":{container.ports[0].container_port}")

directory = pathlib.Path("root" + mount.mount_path)
directory.mkdir(parents=True)
for name, text in objects["ConfigMap"].data.items():
    (directory / name).write_text(text)
capabilities = "".join(f",+{name.lower()}" for name in container.security_context.capabilities.add)
arguments = [argument.replace(mount.mount_path, str(directory)) for argument in container.args]
print(f"setpriv --no-new-privs --bounding-set=-all{capabilities} $SYSTALLY {shlex.join(arguments)}",
      end="")
