"""Resources that a launch cannot configure.

Dagster offers a resource's fields as run config. Whoever launched a run could then change `fail_on`, drop the policy,
or send Metabase's key to another address, and the launchpad would send back the asterisks that it shows for a secret.
"""

from collections.abc import Iterator
from typing import Any

import dagster as dg


def pinned(resource: dg.ConfigurableResource[Any], description: str) -> dg.ResourceDefinition:
    """The resource as it was given. Any EnvVar in it is read when a step needs it."""

    def start(_context: dg.InitResourceContext) -> Any:
        return resource.process_config_and_initialize()

    def start_and_stop(_context: dg.InitResourceContext) -> Iterator[Any]:
        with resource.process_config_and_initialize_cm() as started:
            yield started

    # With a generator, a test could call an op only inside `with build_op_context(...)`.
    function = start_and_stop if resource._is_cm_resource else start
    return dg.ResourceDefinition(function, config_schema={}, description=description)
