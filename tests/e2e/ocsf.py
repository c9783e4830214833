"""What OCSF 1.4.0 demands of the attributes that egret writes, and the way back from them to ECS.

No package holds OCSF's schema, so these tables are model-written from it, and refuse any other attribute.
"""

import datetime
import ipaddress

from support import field

# A name with ! is required, or is the one that meets an "at least one of". A tuple holds the values allowed.
ENDPOINT = {"ip": ipaddress.ip_address, "port": range(65536), "domain": str, "hostname": str, "vlan_uid": str}
METHODS = ("CONNECT", "DELETE", "GET", "HEAD", "OPTIONS", "POST", "PUT", "TRACE")
EVIDENCE = {
    "src_endpoint": ENDPOINT,
    "dst_endpoint": ENDPOINT,
    "connection_info": {
        "direction_id!": (0, 1, 2, 3, 99),
        "protocol_name": str,
        "protocol_num": int,
        "protocol_ver_id": (0, 4, 6, 99),
        "community_uid": str,
    },
    "http_request": {"http_method": METHODS, "user_agent": str, "url": {"path!": str, "query_string": str}},
    "http_response": {"code!": int},
    "query": {"hostname!": str},
    "process": {"pid!": int, "name": str, "path": str, "cmd_line": str, "user": {"uid!": str, "name": str}},
    "container": {"uid!": str, "name": str, "orchestrator": str, "image": {"uid!": str, "name": str}},
}
DETECTION_FINDING = {
    "time!": int,
    "start_time": int,
    "end_time": int,
    "count": int,
    "message": str,
    "category_uid!": (2,),
    "category_name": ("Findings",),
    "class_uid!": (2004,),
    "class_name": ("Detection Finding",),
    "activity_id!": (1,),
    "activity_name": ("Create",),
    "type_uid!": (200401,),
    "type_name": ("Detection Finding: Create",),
    "severity_id!": range(7),
    "severity": str,
    "status_id": (1,),
    "status": ("New",),
    "metadata!": {"version!": ("1.4.0",), "uid": str, "product!": {"name!": str, "vendor_name": str, "version": str}},
    "finding_info!": {
        "uid!": str,
        "title": str,
        "desc": str,
        "analytic": {"type_id!": (1,), "type": ("Rule",), "uid!": str, "name": str, "desc": str},
        "attacks": [{"technique!": {"uid!": str}, "sub_technique": {"uid!": str}}],
    },
    "evidences": [EVIDENCE],
    "resources": [{"uid!": str, "name": str, "type": str, "namespace": str}],
    "remediation": {"desc!": str},
    "unmapped": dict,
}
SEVERITIES = {2: ("Low", 21), 3: ("Medium", 47), 4: ("High", 73), 5: ("Critical", 99)}

# Where each ECS field is, unless it is under `unmapped`; @ stands for the one evidence, # for the one resource.
PLACES = {
    "message": "message",
    "event.id": "finding_info.uid",
    "rule.id": "finding_info.analytic.uid",
    "rule.name": "finding_info.analytic.name",
    "rule.description": "finding_info.analytic.desc",
    "source.ip": "@.src_endpoint.ip",
    "source.port": "@.src_endpoint.port",
    "destination.ip": "@.dst_endpoint.ip",
    "destination.port": "@.dst_endpoint.port",
    "destination.domain": "@.dst_endpoint.domain",
    "network.transport": "@.connection_info.protocol_name",
    "network.community_id": "@.connection_info.community_uid",
    "network.vlan.id": "@.src_endpoint.vlan_uid",
    "http.request.method": "@.http_request.http_method",
    "http.response.status_code": "@.http_response.code",
    "url.path": "@.http_request.url.path",
    "url.query": "@.http_request.url.query_string",
    "user_agent.original": "@.http_request.user_agent",
    "dns.question.name": "@.query.hostname",
    "process.pid": "@.process.pid",
    "process.name": "@.process.name",
    "process.executable": "@.process.path",
    "process.command_line": "@.process.cmd_line",
    "user.id": "@.process.user.uid",
    "user.name": "@.process.user.name",
    "container.id": "@.container.uid",
    "container.name": "@.container.name",
    "container.image.name": "@.container.image.name",
    "orchestrator.type": "@.container.orchestrator",
    "orchestrator.namespace": "#.namespace",
    "orchestrator.resource.type": "#.type",
    "orchestrator.resource.id": "#.uid",
    "orchestrator.resource.name": "#.name",
}
# These only say that a record is an ECS alert.
OF_ECS_ALONE = {"event.kind", "event.dataset", "event.category", "event.type", "ecs.version", "threat.framework"}


def check(value, shape=DETECTION_FINDING, path=""):
    if isinstance(shape, dict):
        names = {name.rstrip("!"): inner for name, inner in shape.items()}
        assert {name[:-1] for name in shape if name.endswith("!")} <= set(value) <= set(names), path
        for name, inner in value.items():
            check(inner, names[name], f"{path}.{name}")
    elif isinstance(shape, list):
        assert isinstance(value, list), path
        for item in value:
            check(item, shape[0], path)
    elif isinstance(shape, type):
        assert type(value) is shape, path
    else:
        assert shape(value) if callable(shape) else value in shape, path


def leaves(record, prefix=""):
    for name, value in record.items():
        yield from leaves(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def milliseconds(text):
    since = datetime.datetime.fromisoformat(text) - datetime.datetime.fromtimestamp(0, datetime.timezone.utc)
    return since // datetime.timedelta(milliseconds=1)


def check_says_the_same(ocsf, ecs):
    """Fails for any field of the ECS form that the other lacks, also for one added later."""
    check(ocsf)
    (evidence,), (resource,) = ocsf["evidences"], ocsf.get("resources", [{}])
    attacks = field(ocsf, "finding_info.attacks") or []
    found = {name: field(ocsf | {"@": evidence, "#": resource}, place) for name, place in PLACES.items()} | {
        "event.severity": SEVERITIES[ocsf["severity_id"]][1],
        "event.start": ocsf.get("start_time"),
        "network.type": f"ipv{evidence['connection_info']['protocol_ver_id']}",
        "threat.technique.id": list(dict.fromkeys(a["technique"]["uid"] for a in attacks)),
        "threat.technique.subtechnique.id": [a["sub_technique"]["uid"] for a in attacks if "sub_technique" in a],
    }
    found = {name: value for name, value in found.items() if value not in (None, "", [])}
    wanted = {name: value for name, value in leaves(ecs) if name not in OF_ECS_ALONE}
    if "event.start" in wanted:
        wanted["event.start"] = milliseconds(wanted["event.start"])
    assert found | dict(leaves(ocsf["unmapped"])) == wanted
    assert (ocsf["time"], ocsf["severity"]) == (milliseconds(ecs["@timestamp"]), SEVERITIES[ocsf["severity_id"]][0])
    assert field(ocsf, "remediation.desc") == field(ecs, "egret.advice")
