export interface Size {
  cols: number;
  rows: number;
}

const MAX_SIZE: Size = { cols: 1024, rows: 256 };
/** What programs assume of a terminal that has no size. */
const DEFAULT_SIZE: Size = { cols: 80, rows: 24 };
export const PIPE_SIZE: Size = { cols: MAX_SIZE.cols, rows: DEFAULT_SIZE.rows };

export const bounded = ({ cols, rows }: Size): Size => ({
  cols: Math.max(2, Math.min(cols || DEFAULT_SIZE.cols, MAX_SIZE.cols)),
  rows: Math.max(2, Math.min(rows || DEFAULT_SIZE.rows, MAX_SIZE.rows)),
});
