import type { Redacted } from '../../../redact/redacted.js';
import type { BlockId, Busy, Cap, FlagLink } from './common.js';

/** The ports are those of the serving side. For a protocol without ports, an empty `answered` says that the host did. */
export type End = [address: Redacted, ports: [number, number][], answered?: number[]];

/** One event of the network, as `timeline` has it. */
export type Contact = {
  kind: Redacted;
  /** A login to Kali has none. */
  step?: number;
  time: number;
  until: number;
  text: Redacted;
  notes?: Redacted;
  /** The other side. A call that has none, such as a listen, has an empty list. */
  ends: End[];
  /** It has several targets, so its totals are no one peer's. */
  isShared?: boolean;
  isIncoming?: boolean;
  isListener?: boolean;
  protocol?: Redacted;
  /** The calls, flows or exchanges that it stands for. */
  count: number;
  /** Of a flow, with all its ends together. */
  bytes?: number;
  /** An errno's name, or `refused`. */
  failure?: Redacted;
  /** Several sessions can own it, or one that nothing proves. */
  isOwnerUnsure?: boolean;
};

export type Host = {
  names?: Redacted[];
  /** Such as `Kali itself` or `resolver`. */
  labels?: Redacted[];
  /** Indexes into `flags`. */
  flags?: number[];
  /** How many `names` and `flags` leave out. */
  moreNames?: number;
  moreFlags?: number;
};

export type Contacts = {
  /** In time order. */
  contacts: Contact[];
  /** By address, for those of which something is known. */
  hosts: Record<string, Host>;
  flags: FlagLink[];
  /** Kali's own addresses. */
  own: Redacted[];
};

export type NetworkData = {
  /** Holds `Contacts`. */
  block: BlockId;
  /** How many peers there are. */
  count: number;
  busy: Busy;
  cap?: Cap;
};
