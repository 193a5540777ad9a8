"""Speech recognition may give a whole report with no stops. This puts back those that are certain."""

import re

from app.intake.text import Plain, plain

_VEHICLES = "[一两二12][辆台部](?:机动车|小?[汽轿]车|车)"
_AGO = "(?:大概|大约|就)?[0-9一二两三四五六七八九十半几]{1,3}[个多来]{0,2}(?:分钟|小时|钟头)[之以]?前"
_NO_ONE_HURT = "(?:[两双][边方]的?)?人员?(?:[都也]|倒是?)?(?:没有?(?:事|受伤)|好好的|一点事[都也]?没)"

_ENDS = (
    "受伤|伤亡|人伤|伤到人|人都?没事儿?|事[都也]?没有|好好的|[方车]事故|现场|原地|报案|没关系|分钟[之以]?前(?=[没无人])"
    f"|非机动车(?:[和或]行人|参与|涉及|没有(?=我))?|自行车|电瓶车|(?<![另那第]){_VEHICLES}|(?:只有|就)我的车"
)
_STARTS = (
    f"(?:没有?|无)(?:任何)?人|{_NO_ONE_HURT}|也?(?:没有|无|不涉及)(?:非机动|电动车|电瓶车|自行车|其他车|别的车)"
    "|跟非机动|都是机动车|就我|一共|总共|只有|只?涉及|是?[单双][方车]事故|地点|时间|事故(?:是|发生|只|涉及)"
    f"|(?:我们?|本人|我?人|双方|目前)?(?:现在|[还仍就]|(?<!车)都|一直)*在(?:事故)?(?:现场|原地|这)"
    f"|我没走|我?(?:还?没有?|未)离开|{_AGO}"
)
# A count may be the object of what comes before it, so it starts a clause only after an all-clear.
_STOP = re.compile(
    f"(?:{_ENDS})(?={_STARTS})|(?:受伤|伤亡|没事儿?)(?={_VEHICLES}|单车|两车|涉事)|车辆[一两]辆(?=[非没无不])|[方车]事故(?=我在)"
    f"|(?<=[^,][^,])了(?=在|就?{_AGO})|[和跟与被把两][^,;。]{{1,12}}?[撞碰刮蹭擦尾]了(?={_NO_ONE_HURT})"
)


def with_stops(original: str) -> Plain:
    """Plain text with a comma between two whole statements. The comma has the origin of what it follows."""
    said = plain(original)
    stops = [statement.end() for statement in _STOP.finditer(said.text)]
    if not stops:
        return said
    characters, origins = list(said.text), list(said.origins)
    for stop in reversed(stops):
        characters.insert(stop, ",")
        origins.insert(stop, origins[stop - 1])
    return Plain("".join(characters), tuple(origins))
