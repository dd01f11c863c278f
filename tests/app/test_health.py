import re


def test_the_service_is_alive_and_ready(service):
    assert [service.get(path).json()["status"] for path in ("/health", "/ready")] == ["ok", "ok"]


def test_the_docs_page_needs_no_other_host(service):
    assets = re.findall(r'(?:src|href)="([^"]+)"', service.get("/docs").text)
    assert assets
    assert all(asset.startswith("/") and service.get(asset).is_success for asset in assets)
