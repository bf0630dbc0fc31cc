declare module 'pcap-parser' {
  import type { EventEmitter } from 'node:events';

  export interface GlobalHeader {
    linkLayerType: number;
  }

  interface Parser extends EventEmitter {
    endianness: 'LE' | 'BE' | null;
  }

  const pcapParser: { parse(source: EventEmitter & { pause(): void; resume(): void }): Parser };
  export default pcapParser;
}
