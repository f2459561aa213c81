"""Puts a user's asset behind the gate, and refuses a deploy that is not."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import wraps
from typing import Any

import dagster as dg

from dbt_reach.core.errors import ReachError
from dbt_reach.core.phrases import some
from dbt_reach.dagster.asset_keys import DEPLOY_GATE

_GATE_INPUT = "dbt_reach_deploy_gate"
_RESOURCE = "dbt_reach"


def gated(asset: dg.AssetsDefinition) -> dg.AssetsDefinition:
    """Makes an asset wait for `DEPLOY_GATE`, and call `require_approval` before its own code.

    The dependency holds it back within a run; the call, when it is launched alone. Write it above `@asset`,
    `@multi_asset` or `@dbt_assets`:

    .. code-block:: python

        @gated
        @dg.asset(partitions_def=PULL_REQUESTS)
        def deploy(): ...
    """
    op = _plain_op(asset)
    inputs, ins = dict(asset.node_keys_by_input_name), dict(op.ins)
    if DEPLOY_GATE not in inputs.values():
        # `map_asset_specs` would draw the dependency, but not make the step wait for it.
        inputs[_GATE_INPUT], ins[_GATE_INPUT] = DEPLOY_GATE, dg.In(dg.Nothing)
    function: Any = op.compute_fn
    gated_op = dg.OpDefinition(
        function._replace(decorated_fn=_after_approval(function.decorated_fn)),
        op.name,
        ins=ins,
        outs=op.outs,
        description=op.description,
        config_schema=op.config_schema,
        required_resource_keys={*op.required_resource_keys, _RESOURCE},
        tags=op.tags,
        retry_policy=op.retry_policy,
        pool=op.pool,
    )
    specs = [
        spec if DEPLOY_GATE in _parents(spec) else spec.merge_attributes(deps=[DEPLOY_GATE]) for spec in asset.specs
    ]
    replaced = {"node_def": gated_op, "keys_by_input_name": inputs, "specs": specs}
    return dg.AssetsDefinition.dagster_internal_init(**asset.get_attributes_dict() | replaced)


def _plain_op(asset: object) -> dg.OpDefinition:
    if not isinstance(asset, dg.AssetsDefinition) or not asset.is_executable:
        raise ReachError("Write @gated above @asset, @multi_asset or @dbt_assets.")
    function = getattr(getattr(asset.node_def, "compute_fn", None), "decorated_fn", None)
    if function is None or inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise ReachError(
            f"@gated cannot wrap {asset.node_def.name}, which is a graph or is async. Make it depend on DEPLOY_GATE, "
            "and call dbt_reach.require_approval(context) in it."
        )
    return asset.op


def _after_approval(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def approved(*arguments: Any, **keywords: Any) -> Any:
        context = dg.OpExecutionContext.get()
        getattr(context.resources, _RESOURCE).require_approval(context)
        return function(*arguments, **keywords)

    return approved


def _parents(spec: dg.AssetSpec) -> set[dg.AssetKey]:
    return {dep.asset_key for dep in spec.deps}


def deploy_keys(deploy: Iterable[dg.AssetsDefinition | dg.AssetKey]) -> list[dg.AssetKey]:
    return [key for one in deploy for key in (one.keys if isinstance(one, dg.AssetsDefinition) else [one])]


def deploy_selection(deploy: Sequence[dg.AssetsDefinition | dg.AssetKey]) -> dg.AssetSelection:
    """Refuses an asset that would not wait for the gate: at once, or for a bare key when the definitions load."""
    definitions = [one for one in deploy if isinstance(one, dg.AssetsDefinition)]
    if len(definitions) < len(deploy):
        return _KeysBehindTheGate(deploy_keys(deploy))
    _require_gated({key: definition for definition in definitions for key in definition.keys})
    return dg.AssetSelection.assets(*deploy)


class _KeysBehindTheGate(dg.AssetSelection):
    def __init__(self, keys: Sequence[dg.AssetKey]) -> None:
        self._keys = keys

    def resolve_inner(self, asset_graph: Any, allow_missing: bool) -> Set[dg.AssetKey]:
        keys = dg.AssetSelection.assets(*self._keys).resolve(asset_graph, allow_missing)
        _require_gated({key: asset_graph.assets_def_for_key(key) for key in keys})
        return keys


def _require_gated(assets: Mapping[dg.AssetKey, dg.AssetsDefinition]) -> None:
    """Each must wait for the gate, or for another of them that does. An asset outside the job holds nothing back."""
    behind, pending = {DEPLOY_GATE}, set(assets)
    while newly_behind := {key for key in pending if not behind.isdisjoint(_waits_for(key, assets[key]))}:
        behind |= newly_behind
        pending -= newly_behind
    if pending:
        names = some(sorted(key.to_user_string() for key in pending), 3)
        raise ReachError(
            f"`deploy` has {names}, which would not wait for the gate, and so would deploy a blocked pull request. "
            "Write @gated (from dbt_reach.dagster) above its decorator."
        )


def _waits_for(key: dg.AssetKey, definition: dg.AssetsDefinition) -> set[dg.AssetKey]:
    """Its parents that are inputs of its step, or are made in the same step."""
    return _parents(definition.specs_by_key[key]) & {*definition.node_keys_by_input_name.values(), *definition.keys}
