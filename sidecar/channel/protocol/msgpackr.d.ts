// The build that never compiles its input into code has no types of its own.
declare module 'msgpackr/index-no-eval' {
  export * from 'msgpackr';
}
