// What sshd starts. Compiling the wrapper anew for each session would cost a fifth of its time.
import { readFileSync } from 'node:fs';
import { CODE_CACHE, wrapperScript } from './script.js';

wrapperScript(readFileSync(CODE_CACHE)).runInThisContext()(require, __dirname);
