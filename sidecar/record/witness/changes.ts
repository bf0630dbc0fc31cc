// The kernel audits changes to audit itself, so none is too brief to be noticed.

export type Change = { stampMs: number } & (
  | { kind: 'rule'; added: boolean; isOurs: boolean; list: number }
  | { kind: 'disabled' }
  /** Another audit daemon tried to start, and the kernel refused it. */
  | { kind: 'daemon-refused' }
  /** A daemon began to write its log, or began again. */
  | { kind: 'log-resumed' }
);

/** The kernel's lists of rules. */
export const LISTS = { task: 1, exit: 4, exclude: 5 };

const RECORD_TYPES = ['type=CONFIG_CHANGE', 'type=DAEMON_'];
/**
 * Matches only after a newline, so that no program can forge a record: auditd turns a newline in a program's message
 * into a space, but keeps a carriage return.
 */
const RECORD =
  /(?:^|\n)(?:node=\S+ )?type=(CONFIG_CHANGE|DAEMON_(?:START|RESUME|CONFIG)) msg=audit\(([\d.]+):\d+\):(.*)/g;

export function changesIn(records: Buffer): Change[] {
  if (!RECORD_TYPES.some((mark) => records.includes(mark))) return [];
  return [...records.toString('latin1').matchAll(RECORD)].flatMap(([, type, stamp, fields]): Change[] => {
    const stampMs = Math.round(Number(stamp) * 1000);
    if (type !== 'CONFIG_CHANGE') return [{ kind: 'log-resumed', stampMs }];
    if (/ audit_pid=[1-9].* res=0/.test(fields!)) return [{ kind: 'daemon-refused', stampMs }];
    if (/ audit_enabled=0 .* res=1/.test(fields!)) return [{ kind: 'disabled', stampMs }];
    const [, op, key, list] = / op="?(add|remove)[_ ]rule"? key=(\S+) list=(\d+) res=1/.exec(fields!) ?? [];
    if (!op) return [];
    return [{ kind: 'rule', added: op === 'add', isOurs: key!.startsWith('"aptl_'), list: Number(list), stampMs }];
  });
}
