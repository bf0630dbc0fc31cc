declare module 'pcap-parser' {
  import type { EventEmitter } from 'node:events';

  export interface PacketHeader {
    timestampSeconds: number;
    timestampMicroseconds: number;
    capturedLength: number;
    originalLength: number;
  }

  interface Parser extends EventEmitter {
    /** The bytes that it has not consumed. */
    buffer: Buffer | null;
  }

  const pcapParser: { parse(source: EventEmitter & { pause(): void; resume(): void }): Parser };
  export default pcapParser;
}
