import { formatIPv4, formatIPv6 } from '../address.js';
import { decodeArgv } from './argv.js';
import { MESSAGE_OPENER, serialOf, timeOf, type AuditEvent, type AuditRecord } from './assemble.js';
import { fileCallOf, type FileCall } from './file-call.js';
import { countOf, cwdOf, field, pathItemsOf, rawEnd, recordOf, textField, type PathItem } from './fields.js';
import { syscallFieldsOf, type Caller } from './records.js';
import { signalCallOf, type SignalCall } from './signal-call.js';
import { isExecCall, SOCKET_CALLS } from './syscalls.js';
import { decodeInteger, digitsAt } from './values.js';
import { lacksCallRecord } from './whole.js';

export type SocketAddress =
  | { family: 'inet'; host: string; port: number }
  /** An abstract name starts with `@`. */
  | { family: 'unix'; path: string }
  | { family: 'other'; number: number };

export interface DecodedEvent {
  /** Epoch milliseconds, at the call's start. */
  time: number;
  serial: number;
  /** SYSCALL if the event has that record, else its first record's type. LOGIN wins over both. */
  type: string;
  pid?: number;
  ppid?: number;
  uid?: number;
  euid?: number;
  ses?: number;
  /** The call's name, or its number if no rule of ours selects it. socketcall gives the call that it made. */
  syscall?: string;
  /** The first four arguments' low 32 bits, which hold descriptors, flags and a socket's kind. */
  args?: number[];
  success?: boolean;
  /** The return value, or a negative errno. */
  exit?: number;
  comm?: string;
  exe?: string;
  key?: string;
  argv?: string[];
  cwd?: string;
  paths: Omit<PathItem, 'record'>[];
  file?: FileCall;
  signal?: SignalCall;
  address?: SocketAddress;
  /**
   * The text of a record that a program sent. The kernel vouches only for `pid`, `uid` and `ses`: the rest is the
   * program's claim.
   */
  claim?: string;
  /** Some of the event's records or arguments are missing. */
  incomplete: boolean;
}

const AF = { unix: 1, inet: 2, inet6: 10 };

/** Room for any `struct sockaddr_storage`. */
const bytes = Buffer.alloc(128);

function decodeAddress(hex = ''): SocketAddress | undefined {
  let length = 0;
  for (; length < bytes.length && 2 * length + 1 < hex.length; length++)
    bytes[length] = digitsAt(hex, 2 * length, 16, 2 * length + 2);
  if (length < 2) return undefined;
  const number = bytes.readUInt16LE(0);
  if (number === AF.inet && length >= 8) {
    return { family: 'inet', host: formatIPv4(bytes, 4), port: bytes.readUInt16BE(2) };
  }
  if (number === AF.inet6 && length >= 24) {
    return { family: 'inet', host: formatIPv6(bytes, 8), port: bytes.readUInt16BE(2) };
  }
  if (number !== AF.unix) return { family: 'other', number };
  // Whatever the program left in the structure after the name's NUL is logged too.
  const abstract = length > 2 && bytes[2] === 0;
  const name = bytes.toString('utf8', abstract ? 3 : 2, length).split('\0', 1)[0]!;
  return { family: 'unix', path: abstract ? `@${name}` : name };
}

/** Who wrote a record that is no SYSCALL. */
function writerOf(record: AuditRecord): Pick<Caller, 'pid' | 'uid' | 'ses'> {
  const [pid, uid, ses] = ['pid', 'uid', 'ses'].map((name) => decodeInteger(field(record, name)));
  return { pid, uid, ses };
}

function unwrapSocketCall(decoded: DecodedEvent, event: AuditEvent): void {
  const inner = recordOf(event, 'SOCKETCALL');
  decoded.syscall = SOCKET_CALLS.get(decoded.args![0]!) ?? decoded.syscall;
  decoded.args = inner && syscallFieldsOf(inner).args;
}

function addArguments(decoded: DecodedEvent, { records }: AuditEvent): void {
  const { argv, whole } = decodeArgv(records.filter(({ type }) => type === 'EXECVE'));
  decoded.argv = argv;
  decoded.incomplete ||= !whole;
}

function claimOf(record: AuditRecord): string | undefined {
  const opener = record.line.indexOf(MESSAGE_OPENER, record.fieldsAt);
  if (opener < 0) return record.type === 'USER_TTY' ? (textField(record, 'data') ?? '') : undefined;
  const text = record.line.slice(opener + MESSAGE_OPENER.length, rawEnd(record)).replace(/'$/, '');
  return Buffer.from(text, 'latin1').toString();
}

/** None of its texts is a slice of the log, so they can be kept. The operands of its `file` hold their records. */
export function decodeEvent(event: AuditEvent): DecodedEvent {
  const call = recordOf(event, 'SYSCALL');
  const main = recordOf(event, 'LOGIN') ?? call ?? event.records[0]!;
  const fields = call && syscallFieldsOf(call);
  const caller = fields?.caller;
  const { pid, uid, ses } = main === call ? caller! : writerOf(main);
  const syscall = fields && (fields.name ?? fields.number);
  const pathCount = countOf(event, 'PATH');
  const items = pathCount > 0 ? pathItemsOf(event) : [];
  const address = recordOf(event, 'SOCKADDR');
  const decoded: DecodedEvent = {
    time: timeOf(event),
    serial: serialOf(event.stamp),
    type: main.type,
    pid,
    ppid: caller?.ppid,
    uid,
    euid: caller?.euid,
    ses,
    syscall,
    args: fields?.args,
    success: fields?.success,
    exit: fields?.exit,
    comm: caller?.comm,
    exe: caller?.exe,
    key: caller?.key,
    argv: undefined,
    cwd: cwdOf(event),
    paths: items.map(({ path, name, role }) => ({ path, name, role })),
    file: call && fileCallOf(event, call, syscall ?? '', items),
    signal: call && signalCallOf(event, call, syscall ?? ''),
    address: address && decodeAddress(field(address, 'saddr')),
    claim: call ? undefined : claimOf(main),
    incomplete: fields ? pathCount < (fields.items ?? Infinity) : lacksCallRecord(event),
  };
  if (syscall === 'socketcall') unwrapSocketCall(decoded, event);
  if (recordOf(event, 'EXECVE')) addArguments(decoded, event);
  else if (decoded.success && isExecCall(syscall)) decoded.incomplete = true;
  return decoded;
}
