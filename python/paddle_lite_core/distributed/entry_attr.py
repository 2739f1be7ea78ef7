"""The policies by which a sparse table admits ids."""


class EntryAttr:
    """An admission policy, for the `entry` argument of `static.nn.sparse_embedding`."""

    def __init__(self, *fields: object) -> None:
        self._fields = fields

    def _to_attr(self) -> str:
        return ":".join(str(field) for field in self._fields)


class CountFilterEntry(EntryAttr):
    """Admits an id once it has been seen `count_filter` times."""

    def __init__(self, count_filter: int) -> None:
        if not isinstance(count_filter, int) or count_filter < 0:
            raise ValueError(f"count_filter must be an int of at least 0, not {count_filter!r}")
        super().__init__("count_filter_entry", int(count_filter))


class ProbabilityEntry(EntryAttr):
    """Admits a new id with this probability at each step that sees it."""

    def __init__(self, probability: float) -> None:
        if not isinstance(probability, float) or not 0 < probability < 1:
            raise ValueError(f"probability must be a float between 0 and 1, not {probability!r}")
        super().__init__("probability_entry", probability)


class ShowClickEntry(EntryAttr):
    """Admits an id by a score from the two named variables: its shows and its clicks."""

    def __init__(self, show_name: str, click_name: str) -> None:
        if not isinstance(show_name, str) or not isinstance(click_name, str):
            raise ValueError("show_name and click_name must be the names of variables")
        super().__init__("show_click_entry", show_name, click_name)
