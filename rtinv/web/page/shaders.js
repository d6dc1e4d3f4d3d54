// The 3D view's programs. A volume is a sheet: its sagittal slices side by side (rtinv/web/sheets.py).

export const MOST_BLENDED = 64;

const HEADER = `#version 300 es
precision highp float;
precision highp sampler2DArray;
`;

/** One triangle that covers the viewport; `screen` runs from -1 to 1. */
export const COVER = `${HEADER}
out vec2 screen;
void main() {
  screen = vec2(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0);
  gl_Position = vec4(screen, 0, 1);
}`;

export const BLEND = `${HEADER}
uniform sampler2DArray sheets;
uniform vec2 terms[${MOST_BLENDED}]; // a sheet's number and its weight
uniform float count;
out vec4 result;
void main() {
  float sum = 0.0;
  for (int i = 0; i < int(count); i++) sum += terms[i].y * texelFetch(sheets, ivec3(gl_FragCoord.xy, terms[i].x), 0).r;
  result = vec4(sum);
}`;

const VOLUME = `${HEADER}
uniform sampler2D blended;
uniform vec3 shape, voxelMm;
uniform vec2 grid;
uniform vec3 rightMm, upMm; // from the middle of the picture to its edges
uniform vec3 cutAxis;
uniform float cutMm, white;
in vec2 screen;
out vec4 result;

const vec3 BACKGROUND = vec3(0.078, 0.09, 0.11);

vec3 reach() { return (shape - 1.0) * voxelMm / 2.0; }

float inSlice(vec2 voxel, float slice) {
  float row = floor((slice + 0.5) / grid.x);
  vec2 tile = vec2(slice - row * grid.x, row);
  return textureLod(blended, (tile + (voxel + 0.5) / shape.xy) / grid, 0.0).r;
}

// At a place in mm from the volume's middle; 1 is white.
float brightness(vec3 place) {
  vec3 voxel = clamp((place + reach()) / voxelMm, vec3(0), shape - 1.001);
  float slice = floor(voxel.z);
  return mix(inSlice(voxel.xy, slice), inSlice(voxel.xy, slice + 1.0), voxel.z - slice) / white;
}`;

export const SLICE = `${VOLUME}
uniform vec2 window; // the brightnesses shown as black and as white
void main() {
  vec3 place = screen.x * rightMm + screen.y * upMm + cutMm * cutAxis;
  bool inside = all(lessThanEqual(abs(place), reach() + 0.01));
  float shade = clamp((brightness(place) - window.x) / (window.y - window.x), 0.0, 1.0);
  result = vec4(mix(BACKGROUND, vec3(0.92), inside ? shade : 0.0), 1);
}`;

/** The surface of the tissue that lies behind the slice, found by stepping along each ray. */
export const SURFACE = `${VOLUME}
uniform vec3 ahead;
uniform float surface;

const vec3 TISSUE = vec3(0.93, 0.5, 0.54), CUT = vec3(0.98, 0.8, 0.76);

vec3 outward(vec3 place) {
  mat3 steps = mat3(length(voxelMm) * 0.6);
  vec3 slope;
  for (int i = 0; i < 3; i++) slope[i] = brightness(place - steps[i]) - brightness(place + steps[i]);
  return normalize(slope + 1e-6);
}

vec3 lit(vec3 place) {
  vec3 normal = outward(place), light = normalize(0.7 * normalize(upMm) + 0.4 * normalize(rightMm) - ahead);
  float open = 1.0 - 0.3 * min(brightness(place + 6.0 * normal) / surface, 1.0);
  float depth = 1.0 - 0.25 * smoothstep(0.0, 35.0, cutMm - dot(place, cutAxis));
  float shine = pow(max(dot(normal, normalize(light - ahead)), 0.0), 30.0);
  return TISSUE * (0.5 + 0.6 * max(dot(normal, light), 0.0)) * open * depth + 0.18 * shine;
}

void main() {
  vec3 eye = screen.x * rightMm + screen.y * upMm, direction = ahead + 1e-6;
  vec3 toLow = (-reach() - eye) / direction, toHigh = (mix(reach(), vec3(cutMm), cutAxis) - eye) / direction;
  vec3 entries = min(toLow, toHigh), exits = max(toLow, toHigh);
  float near = max(entries.x, max(entries.y, entries.z)), far = min(exits.x, min(exits.y, exits.z));
  result = vec4(BACKGROUND, 1);
  if (near > far) return;

  float atFace = brightness(eye + near * ahead), before = atFace, stride = min(voxelMm.x, min(voxelMm.y, voxelMm.z));
  for (float along = near + stride; along < far && before < surface; along += stride) {
    float here = brightness(eye + along * ahead);
    if (here >= surface) result.rgb = lit(eye + (along - stride * (here - surface) / (here - before)) * ahead);
    before = here;
  }
  if (atFace >= surface) result.rgb = mix(TISSUE, CUT, smoothstep(surface, surface + 0.12, atFace)) * (0.75 + 0.25 * min(atFace, 1.0));
}`;
