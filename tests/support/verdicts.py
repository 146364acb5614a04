"""Short ways to say what an answer holds."""

BUCKETS = ("confirmed", "contradicted", "unreported", "unverifiable")


def kinds(result):
    return {change["path"]: change["kind"] for change in result["changes"]}


def change(result, path):
    return next(change for change in result["changes"] if change["path"] == path)


def buckets(result):
    """The non-empty buckets, each as its sorted paths (or claims, where there is no path)."""
    return {
        bucket: sorted(finding.get("path") or finding["claim"] for finding in result[bucket])
        for bucket in BUCKETS
        if result[bucket]
    }


def caveats(result):
    return "\n".join(result["caveats"])
