// Ties the page together: the link feeds the views, and the one that is open is drawn at the display's rate.

import { chosen, element, reported, showProblem } from "./dom.js";
import { Input } from "./input.js";
import { Link } from "./link.js";
import { Practice } from "./practice.js";
import { Replay } from "./replay.js";
import { Player } from "./sound.js";
import { Status } from "./status.js";
import { Volume } from "./volume.js";

const WORDS_EVERY_MS = 100; // nobody reads faster, and laying text out costs as much as a picture

const link = new Link();
const player = new Player(link);
const input = new Input(link);
const status = new Status(input);
const views = { practice: new Practice(link, player), replay: new Replay(player), volume: new Volume() };
const { practice, replay, volume } = views;

let configured = false;
let newest = null;
let drawn = null;

const openView = () => chosen(element("views"));

const refreshView = reported(async () => {
  const name = openView();
  for (const each of Object.keys(views)) element(`${each}-view`).hidden = each !== name;
  if (name === "volume") await volume.load();
  if (name === "replay" && practice.tries.last) await replay.show(practice.tries.last.sound, practice.target);
});

function draw() {
  requestAnimationFrame(draw);
  if (!configured) return;
  views[openView()].draw(newest, status.speaking);
  if (newest && newest !== drawn) status.drew(newest);
  drawn = newest;
}

function showWords() {
  if (!configured) return;
  status.show({ connected: link.open, sounding: player.sounding });
  practice.showAdvice();
}

function remember(box, byDefault, apply = () => {}) {
  box.checked = JSON.parse(localStorage.getItem(box.id)) ?? byDefault;
  box.onchange = () => {
    localStorage.setItem(box.id, box.checked);
    apply(box.checked);
  };
  apply(box.checked);
}

remember(element("mirror"), false);
remember(element("dark"), matchMedia("(prefers-color-scheme: dark)").matches, (dark) =>
  document.documentElement.classList.toggle("dark", dark),
);

element("views").onchange = () => {
  player.pause();
  refreshView();
};

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  const [file] = event.dataTransfer.files;
  const asTarget = element("target-card").contains(event.target);
  if (file) reported(() => (asTarget ? practice.targets.load(file) : input.useFile(file)))();
});

link.connect({
  opened(studio) {
    [configured, newest] = [true, null];
    for (const part of [status, input, ...Object.values(views)]) part.configure(studio);
    player.announce();
    if (openView() === "volume" && !studio.volumes) element("views").querySelector("input").checked = true;
    refreshView();
  },
  closed: showProblem,
  frame(frame) {
    newest = frame;
    status.take(frame);
    practice.take(frame);
  },
  target({ target }) {
    practice.aimAt(target);
  },
  unusable({ key, cause }) {
    practice.targets.withdraw(key);
    showProblem(cause);
  },
  utterance(utterance) {
    practice.finish(utterance);
    if (openView() === "replay" && !replay.inUse) refreshView();
  },
});
draw();
setInterval(showWords, WORDS_EVERY_MS);
