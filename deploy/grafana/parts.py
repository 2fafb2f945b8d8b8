"""What the dashboards share: their variables, their kinds of panel, and the colours of sentiment."""

from collections.abc import Mapping
from itertools import count
from string import ascii_uppercase
from typing import TypeVar

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, stat, table, timeseries
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

COLOURS = {"negative": "red", "neutral": "yellow", "positive": "green", "none": "#8e8e8e"}
COUNT, RATIO, SECONDS, PER_SECOND = "short", "percentunit", "s", "cps"

# Where Prometheus sets no namespace, that variable is empty, which matches a missing label.
DEPLOYMENT = 'job="$job", namespace="$namespace"'
REPLICAS = f'{DEPLOYMENT}, instance=~"$instance"'

_DATA_SOURCE = model.DataSourceRef(type_val="prometheus", uid="${datasource}")

Queries = Mapping[str, str]
"""PromQL, by its legend."""
Panel = TypeVar("Panel", bargauge.Panel, stat.Panel, table.Panel, timeseries.Panel)


def rate(metric: str, by: str = "", where: str = REPLICAS) -> str:
    return f"sum{f' by ({by}) ' if by else ''}(rate({metric}{{{where}}}[$__rate_interval]))"


def variable(name: str, series: str, *, several: bool = False) -> dashboard.QueryVariable:
    choice = (
        dashboard.QueryVariable(name)
        .label(name.capitalize())
        .datasource(_DATA_SOURCE)
        .query(f"label_values({series}, {name})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(model.VariableSort.ALPHABETICAL_ASC)
    )
    if several:
        everything = model.VariableOption(text="All", value="$__all")
        choice.multi(True).include_all(True).all_value(".*").current(everything)
    return choice


def board(name: str, description: str) -> dashboard.Dashboard:
    others = dashboard.DashboardLink("tonewire").type(model.DashboardLinkType.DASHBOARDS).tags(["tonewire"])
    return (
        dashboard.Dashboard(f"tonewire: {name}")
        .uid(f"tonewire-{name.lower()}")
        .description(description)
        .tags(["tonewire"])
        .time("now-30m", "now")
        .refresh("10s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(variable("job", "tonewire_ready"))
        .with_variable(variable("namespace", 'tonewire_ready{job="$job"}'))
        .with_variable(variable("instance", f"tonewire_ready{{{DEPLOYMENT}}}", several=True))
    )


def with_rows(page: dashboard.Dashboard, *rows: tuple[dashboard.Row, list]) -> dashboard.Dashboard:
    ids = count(1)
    for row, panels in rows:
        page.with_row(row.id(next(ids)))
        for panel in panels:
            page.with_panel(panel.id(next(ids)))
    return page


def setting(name: str, value: object) -> model.DynamicConfigValue:
    return model.DynamicConfigValue(id_val=name, value=value)


def colour(name: str) -> model.DynamicConfigValue:
    return setting("color", {"mode": "fixed", "fixedColor": name})


def in_sentiment_colours(panel: Panel) -> Panel:
    """For series whose names begin with a label."""
    for label, name in COLOURS.items():
        panel.override_by_regexp(f"/^{label}( .*)?$/i", [colour(name)])
    return panel


def _fill(panel: Panel, title: str, description: str, unit: str, queries: Queries) -> Panel:
    panel.title(title).description(description).unit(unit).datasource(_DATA_SOURCE).min(0)
    for letter, (legend, expression) in zip(ascii_uppercase, queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(letter).expr(expression).legend_format(legend)
        if isinstance(panel, table.Panel):
            query.format(PromQueryFormat.TABLE)
        # The last point of a range could be a figure that has since gone.
        panel.with_target(query.range() if isinstance(panel, timeseries.Panel) else query.instant())
    return panel


def _fixed(name: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color(name)


def _latest() -> common.ReduceDataOptions:
    return common.ReduceDataOptions().calcs(["lastNotNull"])


def number(title: str, description: str, unit: str, queries: Queries) -> stat.Panel:
    panel = stat.Panel().span(4).height(4).graph_mode(style.BigValueGraphMode.NONE).no_value("unknown")
    return _fill(
        panel.reduce_options(_latest()).color_scheme(_fixed("text")), title, description, unit, queries
    )


def lines(title: str, description: str, unit: str, queries: Queries) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).placement(style.LegendPlacement.BOTTOM)
    panel = (
        timeseries.Panel()
        .span(8)
        .height(8)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.PALETTE_CLASSIC))
        .show_points(style.VisibilityMode.NEVER)
        .legend(legend.display_mode(style.LegendDisplayMode.LIST))
        .tooltip(common.VizTooltipOptions().mode(style.TooltipDisplayMode.MULTI))
    )
    return _fill(panel, title, description, unit, queries)


def stack(title: str, description: str, unit: str, queries: Queries) -> timeseries.Panel:
    stacking = common.StackingConfig().mode(style.StackingMode.NORMAL)
    return lines(title, description, unit, queries).stacking(stacking).fill_opacity(45)


def bars(title: str, description: str, unit: str, queries: Queries, name: str = "blue") -> bargauge.Panel:
    panel = (
        bargauge.Panel()
        .span(8)
        .height(8)
        .orientation(style.VizOrientation.HORIZONTAL)
        .display_mode(style.BarGaugeDisplayMode.BASIC)
        .reduce_options(_latest())
        .color_scheme(_fixed(name))
    )
    return _fill(panel, title, description, unit, queries)


def matrix(title: str, description: str, query: str, rows: str, columns: str) -> table.Panel:
    options = {"rowField": rows, "columnField": columns, "valueField": "Value", "emptyValue": "null"}
    # Prometheus answers in no fixed order, and the diagonal needs rows and columns in the same one.
    steps = [("sortBy", {"sort": [{"field": name}]}) for name in (columns, rows)]
    steps.append(("groupingToMatrix", options))
    panel = table.Panel().span(8).height(8)
    panel.transformations([model.DataTransformerConfig(id_val=name, options=how) for name, how in steps])
    return _fill(panel, title, description, "locale", {"": query})
