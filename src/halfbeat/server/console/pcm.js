export function encodePcm(samples) {
  return btoa(String.fromCharCode(...new Uint8Array(samples.buffer)));
}

export function decodePcm(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return Float32Array.from(new Int16Array(bytes.buffer), (sample) => sample / 32768);
}
