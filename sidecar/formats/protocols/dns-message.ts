import dnsPacket, { type Answer, type Question } from 'dns-packet';
import { formatIPv4, formatIPv6 } from '../address.js';
import type { DnsRecord } from './exchange.js';

export interface DnsMessage {
  id: number;
  isAnswer: boolean;
  operation: string | undefined;
  status: string;
  isTruncated: boolean;
  question?: Question;
  answers: DnsRecord[];
  answerCount: number;
  /** False if it breaks off in its questions or answers. What came before that is kept. */
  isWhole: boolean;
}

type Decoder<Value> = { decode: ((bytes: Buffer, at: number) => Value) & { bytes: number } };
/** The library's `decode` throws away a whole message for one bad record. Its types leave out these parts. */
const parts = dnsPacket as unknown as { question: Decoder<Question>; answer: Decoder<Answer> };

export const DNS_HEADER_BYTES = 12;
export const MAX_ANSWERS = 100;
const MAX_QUESTIONS = 16;
const OPERATIONS = [undefined, 'IQUERY', 'STATUS', 'OPCODE 3', 'NOTIFY', 'UPDATE'];
const STATUSES = 'NOERROR FORMERR SERVFAIL NXDOMAIN NOTIMP REFUSED YXDOMAIN YXRRSET NXRRSET NOTAUTH NOTZONE'.split(' ');
/** The library has no name for these. */
const NEWER_TYPES: Record<string, string> = { UNKNOWN_64: 'SVCB', UNKNOWN_65: 'HTTPS' };
const TEXT_TYPES = new Set(['CNAME', 'DNAME', 'NS', 'PTR', 'MX', 'SRV', 'SOA', 'TXT']);

function textOf(record: Answer): string {
  if (record.type === 'MX') return `${record.data.preference} ${record.data.exchange}`;
  if (record.type === 'SRV') return `${record.data.target}:${record.data.port}`;
  if (record.type === 'SOA') return record.data.mname;
  return record.type === 'TXT' ? [record.data].flat().join('') : `${(record as { data: unknown }).data}`;
}

/** A record starts as a question does. */
function readQuestion(bytes: Buffer, at: number): [Question, number] {
  const question = parts.question.decode(bytes, at);
  if (question.type.startsWith('UNKNOWN_'))
    question.type = (NEWER_TYPES[question.type] ?? question.type.replace('UNKNOWN_', 'TYPE')) as Question['type'];
  return [question, at + parts.question.decode.bytes];
}

/** Returns where the next one starts. */
function readRecord(bytes: Buffer, start: number, into: DnsRecord[]): number {
  const [{ name, type }, lifetimeAt] = readQuestion(bytes, start);
  const [at, length] = [lifetimeAt + 6, bytes.readUInt16BE(lifetimeAt + 4)];
  if (at + length > bytes.length) throw new RangeError('the record is cut');
  let value = '';
  if (type === 'A' && length === 4) value = formatIPv4(bytes, at);
  else if (type === 'AAAA' && length === 16) value = formatIPv6(bytes, at);
  else if (TEXT_TYPES.has(type) && length > 0)
    value = textOf(parts.answer.decode(bytes.subarray(0, at + length), start));
  into.push({ name, type, value });
  return at + length;
}

/** Nothing unless it has a header that a message can have. */
export function decodeDns(bytes: Buffer): DnsMessage | undefined {
  if (bytes.length < DNS_HEADER_BYTES) return undefined;
  const flags = bytes.readUInt16BE(2);
  const questions = bytes.readUInt16BE(4);
  const operation = (flags >> 11) & 0xf;
  if (operation >= OPERATIONS.length || questions > MAX_QUESTIONS) return undefined;
  const message: DnsMessage = {
    id: bytes.readUInt16BE(0),
    isAnswer: flags >= 0x8000,
    operation: OPERATIONS[operation],
    status: STATUSES[flags & 0xf] ?? `RCODE ${flags & 0xf}`,
    isTruncated: (flags & dnsPacket.TRUNCATED_RESPONSE) !== 0,
    question: undefined,
    answers: [],
    // An update has its conditions there.
    answerCount: flags >= 0x8000 && operation === 0 ? bytes.readUInt16BE(6) : 0,
    isWhole: true,
  };
  try {
    let at = DNS_HEADER_BYTES;
    for (let index = 0; index < questions; index++) {
      const [question, next] = readQuestion(bytes, at);
      message.question ??= question;
      at = next;
    }
    const count = Math.min(message.answerCount, MAX_ANSWERS);
    while (message.answers.length < count) at = readRecord(bytes, at, message.answers);
  } catch {
    message.isWhole = false;
  }
  return message;
}

/** Whether it is an ordinary query beyond doubt, which is how DNS is known on a port other than 53. */
export function isPlainQuery(bytes: Buffer): boolean {
  // One question, no answer, no authority, and at most the record of EDNS.
  if (
    bytes.length <= DNS_HEADER_BYTES ||
    bytes[2]! > 1 ||
    bytes.readUInt32BE(4) !== 0x10000 ||
    bytes.readUInt32BE(8) > 1
  )
    return false;
  return decodeDns(bytes)?.question?.class === 'IN';
}
