import { html, refill } from "./dom.js";
import { formatCount } from "./format.js";
import { routeLink } from "./route.js";

const ROWS_AT_A_TIME = 100;

/**
 * A long table grows when it is asked to.
 * @template Row
 * @param {(Column<NoInfer<Row>> | false)[]} someColumns
 * @param {Row[]} rows
 * @param {{ heading?: (column: Column<Row>) => HTMLElement, isChosen?: (row: Row) => boolean }} options
 */
export function table(someColumns, rows, { heading = plainHeading, isChosen } = {}) {
    const columns = someColumns.filter((column) => column !== false);
    const body = html("tbody");
    const more = html("button", { type: "button", class: "more" });
    const grow = () => {
        for (const row of rows.slice(body.rows.length, body.rows.length + ROWS_AT_A_TIME)) {
            const cells = columns.map((column) => html("td", { class: column.kind ?? "number" }, column.cell(row)));
            body.append(html("tr", { "aria-current": isChosen?.(row) && "true" }, ...cells));
        }
        more.hidden = body.rows.length === rows.length;
        refill(more, `Show more (${formatCount(rows.length - body.rows.length)} left)`);
    };
    more.addEventListener("click", grow);
    grow();
    const head = html("thead", {}, html("tr", {}, ...columns.map(heading)));
    return html("div", { class: "table" }, html("table", {}, head, body), more);
}

/**
 * @template Row
 * @param {Column<Row>} column
 */
function plainHeading(column) {
    return html("th", { class: column.kind ?? "number", scope: "col" }, column.title);
}

/**
 * The route's `sort` holds a column's title, after a minus for the reverse of its usual order. Without it the first
 * column with a key decides.
 * @template Row
 * @param {(Column<Row> | false)[]} someColumns
 * @param {Row[]} rows
 * @param {Route} route
 * @param {(row: Row) => boolean} [isChosen]
 */
export function sortedTable(someColumns, rows, route, isChosen) {
    const columns = someColumns.filter((column) => column !== false);
    const sort = route.get("sort") ?? "";
    const sortable = columns.filter((column) => column.key);
    const by = sortable.find((column) => column.title === sort.replace(/^-/, "")) ?? sortable[0];
    const isReversed = sort === `-${by.title}`;
    const descends = (by.kind ?? "number").startsWith("number") !== isReversed;
    const keyed = rows.map((row) => ({ row, key: by.key?.(row) ?? 0 }));
    keyed.sort((a, b) => (a.key === b.key ? 0 : a.key < b.key === descends ? 1 : -1));

    /** @param {Column<Row>} column */
    const heading = (column) => {
        const cell = plainHeading(column);
        const next = (column === by && !isReversed ? "-" : "") + column.title;
        if (column.key) refill(cell, routeLink({ sort: next }, { "data-focus": column.title }, column.title));
        if (column === by) cell.setAttribute("aria-sort", descends ? "descending" : "ascending");
        return cell;
    };
    return table(
        columns,
        keyed.map(({ row }) => row),
        { heading, isChosen },
    );
}
