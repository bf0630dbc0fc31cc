// Only require() loads a module both late and synchronously, and the bundler follows it only in CommonJS.
export = () => ({
  ...(require('@xterm/headless') as typeof import('@xterm/headless')),
  ...(require('@xterm/addon-unicode11') as typeof import('@xterm/addon-unicode11')),
});
