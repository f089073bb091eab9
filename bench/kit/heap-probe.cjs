// Loaded into a server under measurement: on SIGUSR2 it collects garbage and prints what is left.
require('node:v8').setFlagsFromString('--expose-gc');
const collect = require('node:vm').runInNewContext('gc');

process.on('SIGUSR2', () => {
  collect();
  console.log(JSON.stringify(process.memoryUsage()));
});
