import { close, O_CLOEXEC, O_NONBLOCK, read } from './descriptors.js';
import { ENOENT, libc, must } from './libc.js';

const IN_CLOSE_WRITE = 0x8;

const init = libc('inotify_init1', 'int', 'int');
const addWatch = libc('inotify_add_watch', 'int', 'int', 'str', 'uint');
const events = Buffer.alloc(1024);

/** Tells whether any writer, the kernel included, has closed a file. Node's own watcher does not ask for that event. */
export class CloseWatch {
  private readonly fd = must(init(O_CLOEXEC | O_NONBLOCK), 'inotify (raise fs.inotify.max_user_instances)');
  private seen = false;

  constructor(private readonly path: string) {}

  /** Forgets earlier closes, and watches the file that has the name now. */
  reset(): void {
    const result = addWatch(this.fd, this.path, IN_CLOSE_WRITE);
    if (result !== -ENOENT) must(result, 'inotify (raise fs.inotify.max_user_watches)');
    while (read(this.fd, events, events.length) > 0);
    this.seen = false;
  }

  get closed(): boolean {
    return (this.seen ||= read(this.fd, events, events.length) > 0);
  }

  end(): void {
    close(this.fd);
  }
}
