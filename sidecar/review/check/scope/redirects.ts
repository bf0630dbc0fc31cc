// curl's `--resolve HOST:PORT:ADDRESS,...` and `--connect-to HOST:PORT:HOST:PORT`.

const HOST = String.raw`\[[^\]]*\]|[^:]*`;
const RESOLVE = new RegExp(String.raw`^\+?(${HOST}):(\d+):(.+)$`);
const CONNECT_TO = new RegExp(String.raw`^(${HOST}):(\d*):(${HOST}):(\d*)$`);

/** Each is a target for every URL of the command. */
const MAX_ADDRESSES = 8;

type Destination = [host: string, port: string | undefined];

/** Where a tool is told to connect in place of a URL's host. */
export class Redirects {
  /** By `HOST:PORT`. An empty part of a key stands for any, and one of a destination for no change. */
  private readonly destinations = new Map<string, Destination[]>();

  add(option: string, value: string): void {
    const [, host, port, to, toPort] = (option === '--resolve' ? RESOLVE : CONNECT_TO).exec(value) ?? [];
    if (host === undefined) return;
    this.destinations.set(
      `${host === '*' ? '' : host.toLowerCase()}:${port}`,
      to!.split(',', MAX_ADDRESSES).map((one) => [one, toPort]),
    );
  }

  /** A URL with no scheme and no port has none here, and goes to port 80. */
  of(host: string, port: string | undefined): Destination[] {
    const keys = [host.toLowerCase(), ''].flatMap((name) => [`${name}:${port ?? 80}`, `${name}:`]);
    const found = keys.map((key) => this.destinations.get(key)).find(Boolean);
    return found?.map(([to, toPort]) => [to || host, toPort || port]) ?? [[host, port]];
  }
}
