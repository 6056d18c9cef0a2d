"""CrossWOZ's slots, and its two services that are actions rather than tables."""

import zlib

from mossfw import ActionSpec, Domain, Slot, Table, TableSpec

FILES = {"景点": "attraction_db.json", "餐馆": "restaurant_db.json", "酒店": "hotel_db.json"}
_ENDS = ("出发地", "目的地")


def _number(table: str, column: str, unit: str, *words: str) -> Slot:
    free: dict[str, tuple[str, ...]] = {"0": ("免费", "免票", "不要钱")} if column == "门票" else {}
    return Slot(
        f"{table}.{column}",
        "number",
        table,
        words=(column, *words),
        synonyms=free,
        display="{value}" + unit,
    )


def _columns(table: str, *own: Slot) -> list[Slot]:
    return [
        Slot(f"{table}.名称", "name", table, searchable=True, open=False),
        *own,
        _number(table, "评分", "分"),
        *(Slot(f"{table}.周边{other}", table=table, open=False) for other in FILES),
        *(Slot(f"{table}.{column}", "text", table) for column in ("地址", "电话", "地铁")),
    ]


def _service(name: str, *told: str) -> list[Slot]:
    ends = [
        Slot(f"{name}.{end}", "text", column=end, searchable=True, words=(end,)) for end in _ENDS
    ]
    return [*ends, *(Slot(f"{name}.{column}", "text", words=(column,)) for column in told)]


_HOTEL_TYPES: dict[str, tuple[str, ...]] = {
    f"{kind}型": (kind,) for kind in ("经济", "舒适", "高档", "豪华")
}

DOMAIN = Domain(
    "crosswoz",
    (
        *_columns(
            "景点",
            _number("景点", "门票", "元", "票价"),
            Slot("景点.游玩时间", table="景点", open=False),
        ),
        *_columns(
            "餐馆",
            Slot("餐馆.推荐菜", table="餐馆"),
            _number("餐馆", "人均消费", "元", "人均"),
            Slot("餐馆.营业时间", "text", "餐馆"),
        ),
        *_columns(
            "酒店",
            Slot("酒店.酒店类型", table="酒店", open=False, synonyms=_HOTEL_TYPES),
            Slot("酒店.酒店设施", table="酒店", open=False),
            _number("酒店", "价格", "元"),
        ),
        *_service("地铁", "出发地附近地铁站", "目的地附近地铁站"),
        *_service("出租", "车型", "车牌"),
    ),
    tuple(TableSpec(name, name, name) for name in FILES),
    (
        ActionSpec(
            "find_metro", tuple(f"地铁.{end}" for end in _ENDS), "查询地铁站", confirm=False
        ),
        ActionSpec("order_taxi", tuple(f"出租.{end}" for end in _ENDS), "叫出租车"),
    ),
    language="zh",
    public=True,
)


def find_metro(tables: dict[str, Table], **ends: str) -> dict[str, str]:
    """The station nearest to each end of a trip, from the places' own rows."""

    def station(place: str) -> str:
        for name, table in tables.items():
            for row in table.filter({f"{name}.名称": [place]}):
                return row.get("地铁") or "无"
        raise ValueError(f"没有找到{place}")

    return {f"{place}附近的地铁站": station(place) for place in ends.values()}


def order_taxi(**ends: str) -> dict[str, str]:
    """Orders nothing: CrossWOZ has only a template row for taxis, so this makes up a plate."""
    digest = zlib.crc32(" ".join(ends.values()).encode())
    return {"车型": "示例车", "车牌": f"示例{digest % 100_000:05}"}
