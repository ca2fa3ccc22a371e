"use client";
import { useEffect } from "react";

export default function Page() {
  useEffect(() => void import("../../readme.js"), []);
  return null;
}
