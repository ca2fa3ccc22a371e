export { default } from "../Game";
