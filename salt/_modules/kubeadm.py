"""
Run kubeadm through kubeadm-shim, so that each function works on every kubeadm from 1.13 to 1.37.

This module replaces Salt's own. Every function also takes, as a keyword with underscores, any
flag that its kubeadm command has had.
"""

import inspect
from typing import Any, Callable, Dict, List, TypeVar, cast

import salt.version
from salt.exceptions import CommandExecutionError

__salt__: Dict[str, Callable[..., Any]]
__context__: Dict[str, Any]

_F = TypeVar("_F", bound=Callable[..., Any])


def _run(function: str, arguments: Dict[str, Any]) -> Dict[str, Any]:
    arguments = {**arguments.pop("kwargs", {}), **arguments}
    return cast(Dict[str, Any], __salt__["kubeadm_shim.call"](function, **arguments))


def _call(function: str, arguments: Dict[str, Any]) -> Any:
    reply = _run(function, arguments)
    if not reply["ok"]:
        raise CommandExecutionError("{message} ({code}); {hint}".format(**reply["error"]))
    return reply["result"]


def _new_in_3006(*names: str) -> Callable[[_F], _F]:
    """Salt 3006 put these parameters in the middle. On an older Salt they come last."""

    def decorate(function: _F) -> _F:
        if salt.version.__version_info__ >= (3006,):
            return function
        function.__annotations__ = {}
        *named, rest = inspect.signature(function).parameters.values()
        signature = inspect.Signature([*sorted(named, key=lambda p: p.name in names), rest])

        def reordered(*args: Any, **kwargs: Any) -> Any:
            bound = signature.bind(*args, **kwargs).arguments
            return function(**bound.pop(rest.name, {}), **bound)

        reordered.__name__, reordered.__doc__ = function.__name__, function.__doc__
        reordered.__signature__ = signature  # type: ignore[attr-defined]
        return cast(_F, reordered)

    return decorate


def join_params(
    create_if_needed: bool = False,
    control_plane: bool = False,
    kubeconfig: Any = None,
    rootfs: Any = None,
    **kwargs: Any,
) -> Dict[str, Any]:
    """
    Return the endpoint, a token that works and the CA hash; with control_plane, a key too.

    CLI Example: salt '*' kubeadm.join_params create_if_needed=True
    """
    return cast(Dict[str, Any], _call("join_params", locals()))


def version(kubeconfig: Any = None, rootfs: Any = None, **kwargs: Any) -> Dict[str, Any]:
    """
    Return kubeadm's version information.

    CLI Example: salt '*' kubeadm.version
    """
    return cast(Dict[str, Any], _call("version", locals()))


def token_create(
    token: Any = None,
    config: Any = None,
    description: Any = None,
    groups: Any = None,
    ttl: Any = None,
    usages: Any = None,
    kubeconfig: Any = None,
    rootfs: Any = None,
    print_join_command: bool = False,
    certificate_key: Any = None,
    **kwargs: Any,
) -> str:
    """
    Create a bootstrap token and return it.

    CLI Example: salt '*' kubeadm.token_create ttl=2h
    """
    return cast(str, _call("token_create", locals()))


def token_delete(token: Any, kubeconfig: Any = None, rootfs: Any = None, **kwargs: Any) -> bool:
    """
    Delete a bootstrap token. Return True, also if it was gone already.

    CLI Example: salt '*' kubeadm.token_delete abcdef
    """
    return cast(bool, _call("token_delete", locals()))


def token_generate(kubeconfig: Any = None, rootfs: Any = None, **kwargs: Any) -> str:
    """
    Return a random token, and add it to no cluster.

    CLI Example: salt '*' kubeadm.token_generate
    """
    return cast(str, _call("token_generate", locals()))


def token_list(kubeconfig: Any = None, rootfs: Any = None, **kwargs: Any) -> List[Dict[str, str]]:
    """
    Return the cluster's bootstrap tokens.

    CLI Example: salt '*' kubeadm.token_list
    """
    return cast(List[Dict[str, str]], _call("token_list", locals()))


def alpha_certs_renew(
    rootfs: Any = None,
    certificate: Any = None,
    cert_dir: Any = None,
    config: Any = None,
    kubeconfig: Any = None,
    **kwargs: Any,
) -> str:
    """
    Renew all certificates, or the one named. Nothing is restarted.

    CLI Example: salt '*' kubeadm.alpha_certs_renew certificate=apiserver
    """
    return cast(str, _call("alpha_certs_renew", locals()))


def alpha_kubeconfig_user(
    client_name: Any,
    apiserver_advertise_address: Any = None,
    apiserver_bind_port: Any = None,
    cert_dir: Any = None,
    org: Any = None,
    token: Any = None,
    rootfs: Any = None,
    config: Any = None,
    validity_period: Any = None,
    **kwargs: Any,
) -> str:
    """
    Return a kubeconfig for another user.

    CLI Example: salt '*' kubeadm.alpha_kubeconfig_user alice org=developers
    """
    return cast(str, _call("alpha_kubeconfig_user", locals()))


def alpha_kubelet_config_download(
    kubeconfig: Any = None, kubelet_version: Any = None, rootfs: Any = None, **kwargs: Any
) -> str:
    """
    Write the cluster's kubelet configuration to this node.

    CLI Example: salt '*' kubeadm.alpha_kubelet_config_download
    """
    return cast(str, _call("alpha_kubelet_config_download", locals()))


def alpha_kubelet_config_enable_dynamic(
    node_name: Any,
    kubeconfig: Any = None,
    kubelet_version: Any = None,
    rootfs: Any = None,
    **kwargs: Any,
) -> str:
    """
    Turn on dynamic kubelet configuration, which kubeadm has up to 1.19.

    CLI Example: salt '*' kubeadm.alpha_kubelet_config_enable_dynamic node1
    """
    return cast(str, _call("alpha_kubelet_config_enable_dynamic", locals()))


def alpha_selfhosting_pivot(
    cert_dir: Any = None,
    config: Any = None,
    kubeconfig: Any = None,
    store_certs_in_secrets: bool = False,
    rootfs: Any = None,
    **kwargs: Any,
) -> str:
    """
    Make the control plane self-hosted, which kubeadm can up to 1.20.

    CLI Example: salt '*' kubeadm.alpha_selfhosting_pivot
    """
    return cast(str, _call("alpha_selfhosting_pivot", locals()))


def config_images_list(
    config: Any = None,
    feature_gates: Any = None,
    kubernetes_version: Any = None,
    kubeconfig: Any = None,
    rootfs: Any = None,
    image_repository: Any = None,
    **kwargs: Any,
) -> List[str]:
    """
    Return the images that a control plane needs.

    CLI Example: salt '*' kubeadm.config_images_list kubernetes_version=v1.34.3
    """
    return cast(List[str], _call("config_images_list", locals()))


def config_images_pull(
    config: Any = None,
    cri_socket: Any = None,
    feature_gates: Any = None,
    kubernetes_version: Any = None,
    kubeconfig: Any = None,
    rootfs: Any = None,
    image_repository: Any = None,
    **kwargs: Any,
) -> List[str]:
    """
    Pull the images that a control plane needs, and return them.

    CLI Example: salt '*' kubeadm.config_images_pull
    """
    return cast(List[str], _call("config_images_pull", locals()))


def config_migrate(
    old_config: Any,
    new_config: Any = None,
    kubeconfig: Any = None,
    rootfs: Any = None,
    **kwargs: Any,
) -> str:
    """
    Return a config file in the newest API version, or write it to new_config.

    CLI Example: salt '*' kubeadm.config_migrate /etc/kubeadm.yaml
    """
    return cast(str, _call("config_migrate", locals()))


def config_print_init_defaults(
    component_configs: Any = None, kubeconfig: Any = None, rootfs: Any = None, **kwargs: Any
) -> str:
    """
    Return the default configuration of init.

    CLI Example: salt '*' kubeadm.config_print_init_defaults
    """
    return cast(str, _call("config_print_init_defaults", locals()))


def config_print_join_defaults(
    component_configs: Any = None, kubeconfig: Any = None, rootfs: Any = None, **kwargs: Any
) -> str:
    """
    Return the default configuration of join.

    CLI Example: salt '*' kubeadm.config_print_join_defaults
    """
    return cast(str, _call("config_print_join_defaults", locals()))


def config_upload_from_file(
    config: Any, kubeconfig: Any = None, rootfs: Any = None, **kwargs: Any
) -> str:
    """
    Store a config file as the cluster's configuration.

    CLI Example: salt '*' kubeadm.config_upload_from_file /etc/kubeadm.yaml
    """
    return cast(str, _call("config_upload_from_file", locals()))


def config_upload_from_flags(
    apiserver_advertise_address: Any = None,
    apiserver_bind_port: Any = None,
    apiserver_cert_extra_sans: Any = None,
    cert_dir: Any = None,
    cri_socket: Any = None,
    feature_gates: Any = None,
    kubernetes_version: Any = None,
    node_name: Any = None,
    pod_network_cidr: Any = None,
    service_cidr: Any = None,
    service_dns_domain: Any = None,
    kubeconfig: Any = None,
    rootfs: Any = None,
    control_plane_endpoint: Any = None,
    **kwargs: Any,
) -> str:
    """
    Store these settings, and the defaults, as the cluster's configuration.

    CLI Example: salt '*' kubeadm.config_upload_from_flags service_cidr=10.96.0.0/12
    """
    return cast(str, _call("config_upload_from_flags", locals()))


def config_view(kubeconfig: Any = None, rootfs: Any = None, **kwargs: Any) -> str:
    """
    Return the cluster's configuration as YAML text.

    CLI Example: salt '*' kubeadm.config_view
    """
    return cast(str, _call("config_view", locals()))


@_new_in_3006("control_plane_endpoint", "upload_certs")
def init(
    apiserver_advertise_address: Any = None,
    apiserver_bind_port: Any = None,
    apiserver_cert_extra_sans: Any = None,
    cert_dir: Any = None,
    certificate_key: Any = None,
    control_plane_endpoint: Any = None,
    config: Any = None,
    cri_socket: Any = None,
    experimental_upload_certs: bool = False,
    upload_certs: bool = False,
    feature_gates: Any = None,
    ignore_preflight_errors: Any = None,
    image_repository: Any = None,
    kubernetes_version: Any = None,
    node_name: Any = None,
    pod_network_cidr: Any = None,
    service_cidr: Any = None,
    service_dns_domain: Any = None,
    skip_certificate_key_print: bool = False,
    skip_phases: Any = None,
    skip_token_print: bool = False,
    token: Any = None,
    token_ttl: Any = None,
    rootfs: Any = None,
    patches: Any = None,
    dry_run: bool = False,
    **kwargs: Any,
) -> str:
    """
    Run kubeadm init. What it returns holds secrets; the state kubeadm.initialized has none.

    CLI Example: salt '*' kubeadm.init upload_certs=True control_plane_endpoint=k8s.example
    """
    return cast(str, _call("init", locals()))


@_new_in_3006("control_plane")
def join(
    api_server_endpoint: Any = None,
    apiserver_advertise_address: Any = None,
    apiserver_bind_port: Any = None,
    certificate_key: Any = None,
    config: Any = None,
    cri_socket: Any = None,
    discovery_file: Any = None,
    discovery_token: Any = None,
    discovery_token_ca_cert_hash: Any = None,
    discovery_token_unsafe_skip_ca_verification: bool = False,
    experimental_control_plane: bool = False,
    control_plane: bool = False,
    ignore_preflight_errors: Any = None,
    node_name: Any = None,
    skip_phases: Any = None,
    tls_bootstrap_token: Any = None,
    token: Any = None,
    rootfs: Any = None,
    patches: Any = None,
    dry_run: bool = False,
    **kwargs: Any,
) -> str:
    """
    Run kubeadm join.

    CLI Example: salt '*' kubeadm.join k8s.example:6443 discovery_file=/etc/discovery.conf
    """
    return cast(str, _call("join", locals()))


def reset(
    cert_dir: Any = None,
    cri_socket: Any = None,
    ignore_preflight_errors: Any = None,
    kubeconfig: Any = None,
    rootfs: Any = None,
    config: Any = None,
    skip_phases: Any = None,
    cleanup_tmp_dir: bool = False,
    dry_run: bool = False,
    **kwargs: Any,
) -> str:
    """
    Run kubeadm reset, without asking.

    CLI Example: salt '*' kubeadm.reset
    """
    return cast(str, _call("reset", locals()))


def status(wait: Any = None, **kwargs: Any) -> Dict[str, Any]:
    """
    Return this node's role, state and health. With wait, fail unless it is Ready in that time.
    The return code is 1 for a node that is neither absent nor healthy.

    CLI Example: salt '*' kubeadm.status wait=5m
    """
    result: Dict[str, Any] = _call("status", locals())
    if result["state"] != "absent" and not result["healthy"]:
        __context__["retcode"] = 1
    return result


def join_info(
    control_plane: bool = False,
    ttl: Any = None,
    certificate_key: Any = None,
    ca: bool = False,
    **kwargs: Any,
) -> Dict[str, Any]:
    """
    Return all that another node needs to join, for the state kubeadm.joined.

    CLI Example: salt '*' kubeadm.join_info control_plane=True
    """
    return cast(Dict[str, Any], _call("join_info", locals()))


def export(**kwargs: Any) -> str:
    """
    Return the cluster's configuration as a kubeadm config file, with no secret.

    CLI Example: salt cp1 kubeadm.export
    """
    return str(_call("export", locals())["output"])


def ensure(goal: str, **kwargs: Any) -> Dict[str, Any]:
    """
    Bring this node to a goal, for the states. Return the whole result object, even of a failure.

    CLI Example: salt '*' kubeadm.ensure certs test=True
    """
    return _run("ensure_" + goal, kwargs)


# Salt 3004 refuses to call a function that has annotations, so they are for the type checker alone.
for _function in filter(inspect.isfunction, list(globals().values())):
    if _function.__module__ == __name__:
        _function.__annotations__ = {}
