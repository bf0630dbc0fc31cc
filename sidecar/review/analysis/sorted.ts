export { firstIndex } from '../../base/sorted.js';
