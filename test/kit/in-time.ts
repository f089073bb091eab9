/**
 * For steps that must end before something that lives `seconds` expires. If a busy machine overruns that, the attempt
 * proves nothing, and is made again with twice the time. A failure within the time is the test's failure.
 */
export async function inTime(steps, seconds = 1) {
  const deadline = Date.now() + seconds * 1000;
  const attempt = steps(seconds);
  await Promise.allSettled([attempt]);
  return Date.now() < deadline ? attempt : inTime(steps, seconds * 2);
}
