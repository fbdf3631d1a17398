// Draws the rows of a flame graph that are in sight, and follows the pointer and the keys over them.
import { html, prepareCanvas, themeValue } from "./dom.js";

/** @import { Box, Frame } from "./frames.js" */

/**
 * @typedef {object} Painter
 * @property {(frame: Frame, room: number) => string} label for a box with room for so many characters
 * @property {(frame: Frame) => string} colour
 * @property {(frame: Frame) => void} point tells of the frame under the pointer or the cursor
 * @property {(frame: Frame) => void} zoom
 */

const ROW_PIXELS = 20;
const LABEL_MARGIN = 4;
const ROWS_ABOVE_FOCUS = 3;

export class FlameCanvas {
    /** @param {Painter} painter */
    constructor(painter) {
        this.painter = painter;
        this.canvas = html("canvas");
        this.extent = html("div", {}, this.canvas);
        const label = "Flame graph. The arrow keys move, Enter zooms in and Escape zooms out.";
        this.element = html(
            "div",
            { class: "flame", tabindex: 0, role: "application", "aria-label": label },
            this.extent,
        );
        /** @type {Box[][]} */
        this.rows = [];
        /** @type {Frame | null} */
        this.focus = null;
        /** @type {Box | undefined} */
        this.cursor = undefined;

        this.element.addEventListener("scroll", () => this.draw());
        this.element.addEventListener("keydown", (event) => this.press(event));
        this.canvas.addEventListener("pointermove", (event) => this.moveTo(this.boxAt(event)));
        this.canvas.addEventListener("click", (event) => {
            const box = this.boxAt(event);
            if (box) painter.zoom(box.frame);
        });
    }

    get width() {
        return this.element.clientWidth;
    }

    /**
     * @param {Box[][]} rows
     * @param {Frame} focus
     */
    show(rows, focus) {
        this.rows = rows;
        this.extent.style.height = `${rows.length * ROW_PIXELS}px`;
        if (focus !== this.focus) this.element.scrollTop = (focus.depth - ROWS_ABOVE_FOCUS) * ROW_PIXELS;
        this.focus = focus;
        this.cursor = rows[focus.depth][0];
        this.painter.point(focus);
        this.draw();
    }

    /** @param {MouseEvent} event */
    boxAt({ offsetX, offsetY }) {
        const row = this.rows[Math.floor((offsetY + this.element.scrollTop) / ROW_PIXELS)];
        return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
    }

    /** @param {Box | undefined} box */
    moveTo(box) {
        if (!box || box === this.cursor) return;
        this.cursor = box;
        this.painter.point(box.frame);
        this.draw();
    }

    /**
     * @param {Box} from
     * @param {string} key
     */
    neighbour(from, key) {
        const { depth, parent } = from.frame;
        const row = this.rows[depth];
        if (key === "ArrowUp") return this.rows[depth - 1]?.find((box) => box.frame === parent);
        if (key === "ArrowDown") return this.rows[depth + 1]?.find((box) => box.frame.parent === from.frame);
        return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (!this.cursor || event.altKey) return;
        if (event.key === "Enter") {
            this.painter.zoom(this.cursor.frame);
        } else if (event.key === "Escape") {
            this.painter.zoom(this.rows[0][0].frame);
        } else if (event.key.startsWith("Arrow")) {
            this.moveTo(this.neighbour(this.cursor, event.key));
            const top = this.cursor.frame.depth * ROW_PIXELS;
            const { scrollTop, clientHeight } = this.element;
            this.element.scrollTop = Math.min(Math.max(scrollTop, top + ROW_PIXELS - clientHeight), top);
        } else {
            return;
        }
        event.preventDefault();
    }

    draw() {
        const { scrollTop, clientHeight } = this.element;
        const height = Math.min(clientHeight, this.rows.length * ROW_PIXELS);
        const context = prepareCanvas(this.canvas, this.width, height);
        context.translate(0, -scrollTop);
        context.font = `12px ${themeValue("--mono")}`;
        context.textBaseline = "middle";
        const ink = themeValue("--ink");
        const characterPixels = context.measureText("m").width;
        for (const row of this.rows.slice(Math.floor(scrollTop / ROW_PIXELS), (scrollTop + height) / ROW_PIXELS + 1)) {
            for (const { frame, x, width } of row) {
                const y = frame.depth * ROW_PIXELS;
                context.globalAlpha = frame.depth < (this.focus?.depth ?? 0) ? 0.55 : 1;
                context.fillStyle = this.painter.colour(frame);
                context.fillRect(x, y, width - Math.min(1, width / 4), ROW_PIXELS - 1);
                const room = Math.floor((width - 2 * LABEL_MARGIN) / characterPixels);
                if (room < 3) continue;
                context.fillStyle = ink;
                context.fillText(
                    this.painter.label(frame, room),
                    x + LABEL_MARGIN,
                    y + ROW_PIXELS / 2,
                    width - LABEL_MARGIN,
                );
            }
        }
        if (!this.cursor) return;
        context.globalAlpha = 1;
        context.strokeStyle = ink;
        context.strokeRect(
            this.cursor.x + 0.5,
            this.cursor.frame.depth * ROW_PIXELS + 0.5,
            Math.max(this.cursor.width - 2, 1),
            ROW_PIXELS - 2,
        );
    }
}
